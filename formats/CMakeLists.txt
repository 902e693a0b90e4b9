# ONNX's package file uses the Protobuf target without looking for it.
find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)

espalier_library(formats
    SOURCES onnx/check.cpp onnx/collapse.cpp onnx/constants.cpp onnx/expansion.cpp onnx/median.cpp
            onnx/node_reader.cpp onnx/packed.cpp onnx/read.cpp onnx/read_operators.cpp
            onnx/signature.cpp onnx/tag.cpp onnx/tensors.cpp onnx/write.cpp
            onnx/write_operators.cpp onnx/write_parts.cpp
    PUBLIC espalier_graph
    PRIVATE onnx)

add_subdirectory(caffe)
