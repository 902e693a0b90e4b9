cmake_minimum_required(VERSION 3.25)
project(Espalier VERSION 0.1.0 LANGUAGES CXX)

option(ESPALIER_TESTS "Build the tests and benchmarks" ON)
option(ESPALIER_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(ESPALIER_FUZZ "Build the libFuzzer targets; needs clang++" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Designated initialisers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)
if(ESPALIER_SANITIZE)
    add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
                        -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
    add_link_options(-fsanitize=address,undefined)
endif()
if(ESPALIER_FUZZ)
    add_compile_options(-fsanitize=fuzzer-no-link)
endif()

include(cmake/Targets.cmake)
find_package(fmt REQUIRED)

# Lowest layer first; docs/architecture.md says what each is for.
foreach(folder base graph data formats sparsity kernels_cl export runtime boards trainer pipeline cli)
    add_subdirectory(${folder})
endforeach()

if(ESPALIER_TESTS)
    enable_testing()
    add_subdirectory(tests)
    add_subdirectory(bench)
endif()
if(ESPALIER_TESTS OR ESPALIER_FUZZ)
    add_subdirectory(fuzz)
endif()
