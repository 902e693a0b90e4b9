// Which of a graph's nodes share a kernel in training.
#pragma once

#include "graph/shapes.h"

namespace espalier {

/// A node, and what its kernel does after it.
struct FusedNode {
    const Node* node;
    std::string output;
    /// The activation that is added to a batch norm's output; empty for none.
    std::string residual;
    bool relu = false;
};

/// The nodes in order. A batch norm absorbs an addition that alone reads it, of an activation of
/// its own shape that is ready by then. It, a convolution or a linear layer then absorbs a ReLU
/// that alone reads it. The result points into `graph`.
std::vector<FusedNode> fuse_for_training(const Graph& graph, const Shapes& shapes);

}  // namespace espalier
