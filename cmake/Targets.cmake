# The kinds of target that the folders declare.

# espalier_join(TARGET) compiles the target's sources as a few large files, since most of the
# compiler's time goes on the same headers and templates. join_sources.py chooses which go together.
function(espalier_join target)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ${ESPALIER_UNITY} UNITY_BUILD_MODE GROUP)
    set_property(GLOBAL APPEND PROPERTY espalier_joined ${target})
endfunction()

# Runs once, when all targets are known. A folder has one group for a source, so where two of its
# targets share sources the later one decides; any part of a group is a sound group too.
function(espalier_choose_groups)
    get_property(targets GLOBAL PROPERTY espalier_joined)
    foreach(target ${targets})
        get_target_property(folder ${target} SOURCE_DIR)
        get_target_property(sources ${target} SOURCES)
        list(FILTER sources INCLUDE REGEX "\\.cpp$")
        string(APPEND lines "${target};${folder};${sources}\n")
    endforeach()
    file(WRITE ${PROJECT_BINARY_DIR}/joined_targets.txt "${lines}")
    set(script ${PROJECT_SOURCE_DIR}/cmake/join_sources.py)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script})
    execute_process(COMMAND ${ESPALIER_PYTHON} ${script} ${PROJECT_SOURCE_DIR}
        INPUT_FILE ${PROJECT_BINARY_DIR}/joined_targets.txt OUTPUT_VARIABLE commands
        COMMAND_ERROR_IS_FATAL ANY)
    cmake_language(EVAL CODE "${commands}")
endfunction()
if(ESPALIER_UNITY)
    cmake_language(DEFER CALL espalier_choose_groups)
endif()

# espalier_library(NAME SOURCES ... [PUBLIC ...] [PRIVATE ...]) makes espalier_NAME.
function(espalier_library name)
    cmake_parse_arguments(ARG "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
    add_library(espalier_${name} STATIC ${ARG_SOURCES})
    espalier_join(espalier_${name})
    set_target_properties(espalier_${name} PROPERTIES EXCLUDE_FROM_ALL ${ESPALIER_RUNTIME_ONLY}
        POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)  # They go into Python's module too.
    target_include_directories(espalier_${name} PUBLIC ${PROJECT_SOURCE_DIR})
    target_link_libraries(espalier_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()

# espalier_test(NAME SOURCES ... LINK ...) makes the program NAME_test, which CTest runs as NAME.
# One process runs all of a folder's cases, so that they share an OpenCL context and its programs.
function(espalier_test name)
    cmake_parse_arguments(ARG "" "" "SOURCES;LINK" ${ARGN})
    add_executable(${name}_test ${ARG_SOURCES})
    espalier_join(${name}_test)
    target_link_libraries(${name}_test PRIVATE espalier_test_support GTest::gmock_main ${ARG_LINK})
    # Test bodies are not hot, and GoogleTest's macros are slow to optimise.
    target_compile_options(${name}_test PRIVATE -O0)
    add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1)
endfunction()

# on_other_devices(NAME) adds slow tests that run NAME_test as other devices would.
function(on_other_devices name)
    foreach(setting ESPALIER_VECTOR_WIDTH=4 ESPALIER_VECTOR_WIDTH=8 ESPALIER_VECTOR_WIDTH=16
                    POCL_MAX_WORK_GROUP_SIZE=64)
        set(shape vector)
        if(setting MATCHES WORK_GROUP)
            set(shape wide)
        endif()
        add_test(NAME ${name}:${setting} COMMAND ${name}_test --gtest_brief=1 --gtest_filter=*/${shape})
        set_tests_properties(${name}:${setting} PROPERTIES LABELS full ENVIRONMENT ${setting})
    endforeach()

    # Oclgrind reports on stderr and leaves the exit status alone. Its messages all name the kernel.
    foreach(shape vector wide)
        add_test(NAME ${name}:oclgrind_${shape}
            COMMAND oclgrind --data-races --check-api $<TARGET_FILE:${name}_test> --gtest_filter=*/${shape})
        set_tests_properties(${name}:oclgrind_${shape} PROPERTIES
            LABELS full COST 200 FAIL_REGULAR_EXPRESSION "Kernel:;Oclgrind - ;OCLGRIND FATAL")
    endforeach()
endfunction()

# espalier_generated(NAME HEADER...) makes headers in the build folder before espalier_NAME needs them.
function(espalier_generated name)
    add_custom_target(espalier_${name}_generated DEPENDS ${ARGN})
    add_dependencies(espalier_${name} espalier_${name}_generated)
    target_include_directories(espalier_${name} SYSTEM PRIVATE ${PROJECT_BINARY_DIR})
endfunction()

# espalier_programs(NAME FILE.cl ...) lets espalier_NAME include FILE.cl.h, which defines FILE_cl.
function(espalier_programs name)
    file(GLOB_RECURSE all_sources ${PROJECT_SOURCE_DIR}/kernels_cl/*.cl
         ${PROJECT_SOURCE_DIR}/kernels_cl/*shared.h ${PROJECT_SOURCE_DIR}/engine/*shared.h)
    set(script ${PROJECT_SOURCE_DIR}/cmake/EmbedProgram.cmake)
    foreach(program ${ARGN})
        set(header ${CMAKE_CURRENT_BINARY_DIR}/${program}.h)
        add_custom_command(OUTPUT ${header}
            COMMAND ${CMAKE_COMMAND} -DINPUT=${CMAKE_CURRENT_SOURCE_DIR}/${program}
                    -DOUTPUT=${header} -DROOT=${PROJECT_SOURCE_DIR} -P ${script}
            DEPENDS ${all_sources} ${script})
        list(APPEND generated ${header})
    endforeach()
    espalier_generated(${name} ${generated})
endfunction()
