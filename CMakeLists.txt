cmake_minimum_required(VERSION 3.25)
project(Espalier VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Fits a pruned convolutional network onto an embedded board")

string(COMPARE NOTEQUAL ${PROJECT_SOURCE_DIR} ${CMAKE_SOURCE_DIR} inside_another_project)
option(ESPALIER_RUNTIME_ONLY "Build only what runs on a board" ${inside_another_project})
set(ESPALIER_RUNNERS "" CACHE STRING "Runners to cross-compile: any of aarch64;armhf")
option(ESPALIER_TESTS "Build the tests and benchmarks" ON)
option(ESPALIER_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(ESPALIER_FUZZ "Build the libFuzzer targets; needs clang++" OFF)
include(CMakeDependentOption)
find_program(ESPALIER_PYTHON python3 NO_CMAKE_FIND_ROOT_PATH)
cmake_dependent_option(ESPALIER_UNITY "Join sources: faster from cold, slower after an edit" ON
                       ESPALIER_PYTHON OFF)

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
    set(CMAKE_BUILD_TYPE Release)
    set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
endif()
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

include(GNUInstallDirs)
include(cmake/Targets.cmake)
include(cmake/Portable.cmake)

# Lowest layer first; docs/internals/architecture.md says what each is for.
if(ESPALIER_RUNTIME_ONLY)
    set(folders base graph engine kernels_cl kernels_cpu runtime boards/runner)
else()
    find_package(fmt REQUIRED)
    set(folders base graph data formats sparsity engine kernels_cl kernels_cpu export runtime boards trainer
                pipeline cli)
endif()
foreach(folder ${folders})
    add_subdirectory(${folder})
endforeach()
include(cmake/Install.cmake)
if(ESPALIER_RUNTIME_ONLY)
    return()
endif()

if(ESPALIER_TESTS)
    enable_testing()
    add_subdirectory(tests)
    add_subdirectory(bench)
endif()
if(ESPALIER_TESTS OR ESPALIER_FUZZ)
    add_subdirectory(fuzz)
endif()
