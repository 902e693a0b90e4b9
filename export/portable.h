// Forms of a graph that ONNX Runtime, OpenVINO and OpenCV all read alike. Each rewrite keeps what
// the graph computes, at every input size.
#pragma once

#include "formats/onnx.h"

namespace espalier {

void make_portable(Graph& graph, const OnnxOptions& options);

/// The file of a portable graph. `parse_onnx` gives that graph back.
std::string portable_file(const Graph& graph, const OnnxOptions& options);

}  // namespace espalier
