find_program(ESPALIER_FLATC flatc REQUIRED NO_CMAKE_FIND_ROOT_PATH)
add_custom_command(OUTPUT pack_generated.h
    COMMAND ${ESPALIER_FLATC} --cpp -o ${CMAKE_CURRENT_BINARY_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/pack/pack.fbs
    DEPENDS pack/pack.fbs)

espalier_library(runtime
    SOURCES arena.cpp buffer_pool.cpp byte_binder.cpp byte_launches.cpp forward.cpp frames.cpp layer_weights.cpp lives.cpp
            open_engine.cpp session.cpp steps.cpp timing.cpp tuner.cpp tuning.cpp
            integers/byte_moves.cpp integers/byte_steps.cpp integers/byte_ways.cpp
            integers/random_network.cpp
            pack/checked_session.cpp pack/digest.cpp pack/operators.cpp pack/pack.cpp
            pack/reference_walk.cpp pack/tensors.cpp pack/test_case.cpp
    PUBLIC espalier_kernels espalier_native)
espalier_generated(runtime pack_generated.h)

espalier_portable(loops graph engine native)
target_compile_options(espalier_portable_loops PRIVATE
    $<$<CXX_COMPILER_ID:GNU>:-falign-functions=4 -falign-jumps=1 -fno-inline-functions
                           -fno-reorder-blocks-and-partition -freorder-blocks-algorithm=simple>)
# These spend little time in their own code, so on a board they had better be small.
espalier_portable(core base kernels runtime)
target_compile_options(espalier_portable_core PRIVATE $<$<CONFIG:Release>:-Os> ${ESPALIER_SMALL_CODE_FLAGS})

add_library(espalier_c_api SHARED c_api/espalier.cpp c_api/terminate.cpp)
add_library(Espalier::runtime ALIAS espalier_c_api)
espalier_self_contained(espalier_c_api core loops)
target_include_directories(espalier_c_api INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/c_api>)
target_link_options(espalier_c_api PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/c_api/exports.map)
set_target_properties(espalier_c_api PROPERTIES
    OUTPUT_NAME espalier_runtime EXPORT_NAME runtime
    PUBLIC_HEADER ${CMAKE_CURRENT_SOURCE_DIR}/c_api/espalier.h
    VERSION ${PROJECT_VERSION} SOVERSION 0 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
