espalier_test(native SOURCES integers_test.cpp kernels_test.cpp threads_test.cpp LINK espalier_runtime)
add_executable(native_allocations allocations.cpp)
target_link_libraries(native_allocations PRIVATE espalier_runtime)
add_test(NAME native_allocations COMMAND native_allocations)

# See the top of kernels_cpu/simd/kernels.h.
add_test(NAME native_symbols COMMAND ${CMAKE_NM} --defined-only --extern-only $<TARGET_FILE:espalier_simd>)
set_tests_properties(native_symbols PROPERTIES
    PASS_REGULAR_EXPRESSION "_kernels" FAIL_REGULAR_EXPRESSION " [TW] ")

# The same tests under qemu-user. The processors are one with `sdot`, and an ARMv7 with NEON.
function(test_emulated architecture qemu processor libraries)
    if(NOT ESPALIER_GOOGLETEST OR NOT architecture IN_LIST ESPALIER_RUNNERS)
        return()
    endif()
    ExternalProject_Get_Property(runner_${architecture} BINARY_DIR)
    add_test(NAME build_for_${architecture}
        COMMAND ${CMAKE_COMMAND} --build ${BINARY_DIR} --target emulated_test --parallel 1)
    add_test(NAME native_on_${architecture}
        COMMAND ${qemu} -cpu ${processor} -L /usr/${libraries} ${BINARY_DIR}/bin/emulated_test
                --gtest_brief=1 --gtest_filter=-*/vector:*/wide:SignedBytes.*)
    set_tests_properties(build_for_${architecture} PROPERTIES FIXTURES_SETUP ${architecture} LABELS full)
    set_tests_properties(native_on_${architecture} PROPERTIES FIXTURES_REQUIRED ${architecture} LABELS full)
endfunction()
test_emulated(aarch64 qemu-aarch64 cortex-a76 aarch64-linux-gnu)
test_emulated(armhf qemu-arm cortex-a15 arm-linux-gnueabihf)
