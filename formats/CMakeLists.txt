# ONNX's package file uses the Protobuf target without looking for it.
find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)

espalier_library(cut_advice SOURCES cut_advice.cpp PUBLIC espalier_base)

espalier_library(formats
    SOURCES onnx/expansion.cpp onnx/median.cpp onnx/nodes.cpp onnx/packed.cpp onnx/tag.cpp
            onnx/tensors.cpp
            onnx/prepare/bytes.cpp onnx/prepare/ports.cpp onnx/prepare/prepare.cpp
            onnx/prepare/tail.cpp onnx/prepare/tail_cut.cpp onnx/prepare/upgrade.cpp
            onnx/read/collapse.cpp onnx/read/constants.cpp onnx/read/inputs.cpp
            onnx/read/node_reader.cpp onnx/read/numbers.cpp onnx/read/probes.cpp onnx/read/read.cpp
            onnx/read/refusal.cpp onnx/read/selection.cpp
            onnx/read/operators/arithmetic.cpp onnx/read/operators/indexing.cpp
            onnx/read/operators/layers.cpp onnx/read/operators/moving.cpp
            onnx/read/operators/norms.cpp onnx/read/operators/quantization.cpp
            onnx/read/operators/reductions.cpp onnx/read/operators/reshaping.cpp
            onnx/read/operators/shape_arithmetic.cpp
            onnx/read/simplify/functions.cpp onnx/read/simplify/pooled_rows.cpp
            onnx/read/simplify/simplify.cpp onnx/read/simplify/transposes.cpp
            onnx/write/check.cpp onnx/write/operators.cpp onnx/write/parts.cpp
            onnx/write/signature.cpp onnx/write/surroundings.cpp onnx/write/write.cpp
    PUBLIC espalier_graph
    PRIVATE espalier_cut_advice onnx)

add_subdirectory(caffe)
