// The shapes that a file declares for its inputs and outputs, with as many sizes left free as the
// network allows.
#pragma once

#include "graph/graph.h"

namespace espalier::onnx_format {

/// A size, or else `free_size` and perhaps a name. Axes of one name have one size.
struct Axis {
    std::int64_t size = free_size;
    std::string name;
};

/// In the graph's order.
struct Signature {
    std::vector<std::vector<Axis>> inputs;
    std::vector<std::vector<Axis>> outputs;
};

/// Throws InputError if the graph is not valid.
Signature find_signature(const Graph& graph);

}  // namespace espalier::onnx_format
