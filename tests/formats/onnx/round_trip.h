// A graph through the bytes of a file.
#pragma once

#include "formats/onnx.h"

namespace espalier {

inline Graph round_trip(const Graph& graph, Encoding encoding = Encoding::dense) {
    const std::string bytes = serialize_onnx(graph, {encoding});
    check_onnx(bytes);
    return parse_onnx(bytes, "model.onnx");
}

inline std::size_t bytes_in(const Graph& graph, Encoding encoding) {
    return serialize_onnx(graph, {encoding}).size();
}

}  // namespace espalier
