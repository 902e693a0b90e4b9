find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)

espalier_test(formats
    SOURCES onnx/expansion_test.cpp onnx/round_trip_test.cpp
            onnx/read/import_test.cpp onnx/read/refusal_test.cpp onnx/read/tensors_test.cpp
            onnx/write/check_test.cpp onnx/write/signature_test.cpp onnx/write/size_test.cpp
    LINK espalier_formats onnx)
target_compile_definitions(formats_test PRIVATE TEST_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")

espalier_test(conformance SOURCES conformance_test.cpp LINK espalier_formats espalier_runtime onnx)
target_compile_definitions(conformance_test PRIVATE DOCS_FOLDER="${PROJECT_SOURCE_DIR}/docs")

add_subdirectory(caffe)
