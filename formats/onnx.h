// ONNX files to and from a graph. docs/reference/onnx.md describes what is written and what is
// read.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "formats/encoding.h"
#include "graph/graph.h"

namespace espalier {

struct OnnxOptions {
    Encoding encoding = Encoding::dense;
    /// From 13 to 17. A layer that needs a newer one raises it.
    std::int64_t opset = 17;
    /// If there are any, the inputs are declared with these shapes, and no size is left free.
    std::vector<Shape> fixed_inputs;
    /// Rounded activations and weights are int8. Otherwise activations are uint8, for which CPUs
    /// have their integer kernels, and so are the weights that could overflow those as int8.
    bool signed_bytes = false;
    /// Every tensor's type and shape is written, as `value_info`.
    bool inner_shapes = false;
};

struct OnnxReadOptions {
    /// Tensors or layers to cut the model at, in place of its outputs. What comes after them may be
    /// anything.
    std::vector<std::string> outputs;
    /// None, or a shape for each input, batch axis included. They settle the sizes, other than the
    /// batch, that the file leaves free.
    std::vector<Shape> inputs;
};

/// Reads anyone's file, in any encoding. Throws InputError, naming the file.
Graph read_onnx(const std::filesystem::path& path, const OnnxReadOptions& options = {});

/// `source` names the bytes in messages, and external data is looked for in its folder.
Graph parse_onnx(std::string_view bytes, const std::filesystem::path& source,
                 const OnnxReadOptions& options = {});

/// The files that hold the external data of a model that `parse_onnx` takes.
std::set<std::filesystem::path> external_onnx_files(std::string_view bytes,
                                                    const std::filesystem::path& source);

/// IR 8, with equal bytes for equal graphs. `parse_onnx` gives `graph` back, bit for
/// bit, except that `sparse` and `packed` may turn -0 into +0. Throws InputError if the graph is
/// not valid, or too large for one file.
std::string serialize_onnx(const Graph& graph, const OnnxOptions& options = {});

/// What the layer's weight and bias take in a file.
std::uint64_t stored_layer_bytes(const Graph& graph, const Node& layer, Encoding encoding);

/// The operators that a node is written as, and the oldest opset that has them.
std::set<std::string> onnx_operators(const Node& node);
std::int64_t least_opset(const Node& node);

/// Runs ONNX's own checker and strict shape inference. Throws CheckFailure.
void check_onnx(std::string_view bytes);

}  // namespace espalier
