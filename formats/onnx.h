// ONNX files to and from a graph. docs/onnx.md describes what is written and what is read.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "formats/encoding.h"
#include "graph/graph.h"

namespace espalier {

struct OnnxOptions {
    Encoding encoding = Encoding::dense;
};

/// Reads anyone's file, in any encoding. Throws InputError, naming the file.
Graph read_onnx(const std::filesystem::path& path);

/// `source` names the bytes in messages, and external data is looked for in its folder.
Graph parse_onnx(std::string_view bytes, const std::filesystem::path& source);

/// IR 8 and opset 17, with equal bytes for equal graphs. `parse_onnx` gives `graph` back, bit for
/// bit, except that `sparse` and `packed` may turn -0 into +0. Throws InputError if the graph is
/// not valid, or too large for one file.
std::string serialize_onnx(const Graph& graph, const OnnxOptions& options = {});

/// Runs ONNX's own checker and strict shape inference. Throws CheckFailure.
void check_onnx(std::string_view bytes);

}  // namespace espalier
