enable_language(C)
find_package(GTest REQUIRED)

espalier_library(test_support
    SOURCES support/networks.cpp support/operator_cases.cpp support/scratch.cpp
    PUBLIC espalier_graph GTest::gmock)

foreach(folder base graph data formats sparsity engine kernels_cl export runtime boards trainer pipeline)
    add_subdirectory(${folder})
endforeach()

# The target all_verify_interface_header_sets compiles each header on its own.
find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)
list(TRANSFORM folders REPLACE ".+" "${PROJECT_SOURCE_DIR}/\\0/*.h" OUTPUT_VARIABLE patterns)
file(GLOB_RECURSE every_header ${patterns} *.h ../bench/*.h ../fuzz/*.h)
add_library(every_header INTERFACE)
target_sources(every_header INTERFACE
    FILE_SET HEADERS BASE_DIRS ${PROJECT_SOURCE_DIR} FILES ${every_header})
target_compile_definitions(every_header INTERFACE ESPALIER_CONFIGS="")
target_link_libraries(every_header INTERFACE espalier_headers GTest::gmock onnx)
set_target_properties(every_header PROPERTIES VERIFY_INTERFACE_HEADER_SETS ON)

# The tests of the program as users run it, and against peers. scripts/install-peers makes the .venv.
function(espalier_pytest name path)
    add_test(NAME ${name} COMMAND ${PROJECT_SOURCE_DIR}/.venv/bin/pytest ${CMAKE_CURRENT_SOURCE_DIR}/${path})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT ESPALIER=$<TARGET_FILE:espalier> ${ARGN})
endfunction()

espalier_pytest(layers test_layers.py)
espalier_pytest(join_sources test_join_sources.py)
espalier_pytest(cli cli COST 90)
espalier_pytest(selftest boards/test_selftest.py COST 95)
espalier_pytest(ssh boards/test_ssh.py COST 50)
espalier_pytest(runner boards/test_runner.py)
espalier_pytest(profiles boards/test_profiles.py)
espalier_pytest(install test_install.py LABELS full RUN_SERIAL ON)
espalier_pytest(onnxruntime peers/test_onnxruntime.py)
espalier_pytest(median_peers peers/test_medians.py COST 60)
espalier_pytest(int8 peers/test_int8.py)
espalier_pytest(int8_without_vnni peers/test_int8_without_vnni.py LABELS full)
espalier_pytest(rknn peers/test_rknn.py LABELS full)
espalier_pytest(filters peers/test_filters.py)
espalier_pytest(foreign_onnx peers/test_foreign_onnx.py)
espalier_pytest(pytorch_exports peers/test_pytorch_exports.py LABELS full)
espalier_pytest(runtimes peers/test_runtimes.py)
espalier_pytest(opencv peers/test_opencv.py)
espalier_pytest(jacinto_training peers/test_jacinto_training.py LABELS full)
espalier_pytest(pytorch peers/test_pytorch.py LABELS full)
espalier_pytest(fine_tuning peers/test_fine_tuning.py LABELS full)
espalier_pytest(examples peers/test_examples.py LABELS full RUN_SERIAL ON)
espalier_pytest(quickstart peers/test_quickstart.py LABELS full RUN_SERIAL ON)
