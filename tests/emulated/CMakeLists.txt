# The native engine's tests and the operators' harness, in a cross build. They link the very objects
# that the shipped runner does. tests/kernels_cpu/CMakeLists.txt builds and runs them.
set(google ${ESPALIER_GOOGLETEST})
set(own kernels_cpu/integers_test.cpp kernels_cpu/kernels_test.cpp runtime/bytes_test.cpp
        runtime/operators_test.cpp
        support/networks.cpp support/operator_cases.cpp)
list(TRANSFORM own PREPEND ${PROJECT_SOURCE_DIR}/tests/)
add_executable(emulated_test EXCLUDE_FROM_ALL ${own}
    ${google}/googletest/src/gtest-all.cc ${google}/googlemock/src/gmock-all.cc
    ${google}/googlemock/src/gmock_main.cc)
target_include_directories(emulated_test SYSTEM PRIVATE
    ${google}/googletest ${google}/googletest/include ${google}/googlemock ${google}/googlemock/include)
target_compile_options(emulated_test PRIVATE -O1 -w)
espalier_self_contained(emulated_test core loops)
