espalier_test(native SOURCES integers_test.cpp kernels_test.cpp threads_test.cpp LINK espalier_runtime)
add_executable(native_allocations allocations.cpp)
target_link_libraries(native_allocations PRIVATE espalier_runtime)
add_test(NAME native_allocations COMMAND native_allocations)

# See the top of kernels_cpu/simd/kernels.h.
add_test(NAME native_symbols COMMAND ${CMAKE_NM} --defined-only --extern-only $<TARGET_FILE:espalier_simd>)
set_tests_properties(native_symbols PROPERTIES
    PASS_REGULAR_EXPRESSION "_kernels" FAIL_REGULAR_EXPRESSION " [TW] ")
