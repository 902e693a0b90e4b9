# What runs on a board needs only its C library. So the sources of the ordinary libraries are compiled
# a second time, with fmt inside, and linked with a static C++ runtime.

# The header-only libraries are this machine's, whatever the target. Each is linked into a folder of
# its own, since /usr/include as a whole would hide a vendor's sysroot.
set(headers ${PROJECT_BINARY_DIR}/headers)
file(MAKE_DIRECTORY ${headers})
foreach(header CL/cl.h flatbuffers/flatbuffers.h fmt/core.h nlohmann/json.hpp)
    cmake_path(GET header PARENT_PATH folder)
    find_path(ESPALIER_${folder}_INCLUDE ${header} PATHS /usr/include /usr/local/include
              REQUIRED NO_CMAKE_FIND_ROOT_PATH)
    file(CREATE_LINK ${ESPALIER_${folder}_INCLUDE}/${folder} ${headers}/${folder} SYMBOLIC)
endforeach()
add_library(espalier_headers INTERFACE)
target_include_directories(espalier_headers SYSTEM INTERFACE ${headers})
target_compile_definitions(espalier_headers INTERFACE
    CL_TARGET_OPENCL_VERSION=120 ESPALIER_VERSION="${PROJECT_VERSION}")

function(espalier_compile_portably target)
    target_link_libraries(${target} PRIVATE espalier_headers)
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
    target_include_directories(${target} SYSTEM PRIVATE ${PROJECT_BINARY_DIR})
    # C++'s locales are 400 kB. The library keeps clear of them, and so of streams.
    target_compile_definitions(${target} PRIVATE
        FMT_HEADER_ONLY FMT_STATIC_THOUSANDS_SEPARATOR=44 _FILE_OFFSET_BITS=64)
    target_compile_options(${target} PRIVATE -ffunction-sections -fdata-sections -Wno-psabi)
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
endfunction()

# espalier_portable(NAME LIBRARY...) makes the objects espalier_portable_NAME.
function(espalier_portable name)
    set(target espalier_portable_${name})
    add_library(${target} OBJECT)
    foreach(library ${ARGN})
        get_target_property(folder espalier_${library} SOURCE_DIR)
        get_target_property(sources espalier_${library} SOURCES)
        list(TRANSFORM sources PREPEND ${folder}/)
        target_sources(${target} PRIVATE ${sources})
        target_compile_options(${target} PRIVATE $<TARGET_PROPERTY:espalier_${library},COMPILE_OPTIONS>)
        if(TARGET espalier_${library}_generated)
            add_dependencies(${target} espalier_${library}_generated)
        endif()
    endforeach()
    espalier_compile_portably(${target})
    espalier_join(${target})
    set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endfunction()

# espalier_self_contained(TARGET NAME...) links TARGET from those objects and the C library alone.
function(espalier_self_contained target)
    espalier_compile_portably(${target})
    list(TRANSFORM ARGN PREPEND espalier_portable_ OUTPUT_VARIABLE objects)
    target_link_libraries(${target} PRIVATE ${objects} espalier_simd -pthread ${CMAKE_DL_LIBS})
    if(NOT ESPALIER_SANITIZE)
        target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections
                            $<$<CONFIG:Release>:-s>)
        # Templates make many functions with the same code, and gold keeps one of each.
        include(CheckLinkerFlag)
        check_linker_flag(CXX "-fuse-ld=gold;LINKER:--icf=all" ESPALIER_FOLDS_CODE)
        if(ESPALIER_FOLDS_CODE AND CMAKE_CXX_COMPILER_ID STREQUAL GNU AND NOT CMAKE_CROSSCOMPILING)
            target_link_options(${target} PRIVATE -fuse-ld=gold LINKER:--icf=all)
        endif()
    endif()
endfunction()
