# ONNX's package file uses the Protobuf target without looking for it.
find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)

espalier_library(cut_advice SOURCES cut_advice.cpp PUBLIC espalier_base)

espalier_library(formats
    SOURCES onnx/check.cpp onnx/collapse.cpp onnx/constants.cpp onnx/expansion.cpp onnx/inputs.cpp
            onnx/median.cpp onnx/node_reader.cpp onnx/numbers.cpp onnx/packed.cpp onnx/pooled_rows.cpp
            onnx/probes.cpp onnx/read.cpp onnx/read_arithmetic.cpp onnx/read_layers.cpp onnx/read_moving.cpp
            onnx/read_quantization.cpp onnx/read_reshaping.cpp onnx/read_shape_arithmetic.cpp onnx/refusal.cpp
            onnx/selection.cpp onnx/signature.cpp onnx/simplify.cpp onnx/tag.cpp onnx/tensors.cpp
            onnx/transposes.cpp onnx/write.cpp onnx/write_operators.cpp onnx/write_parts.cpp
    PUBLIC espalier_graph
    PRIVATE espalier_cut_advice onnx)

add_subdirectory(caffe)
