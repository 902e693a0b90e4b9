// Decides which nodes run inside the kernel of the one before them.
#pragma once

#include <optional>

#include "graph/shapes.h"
#include "kernels_cl/tensor/elementwise.h"

namespace espalier {

/// The parts of an `Epilogue`, by name.
struct Ending {
    bool relu = false;
    std::string residual;
    std::optional<Function> activation;
    std::string slopes;
};

/// A node, and what it has absorbed.
struct Step {
    const Node* node;
    /// Those of the node, or of the depthwise convolution if there is one.
    std::vector<std::string> inputs;
    std::string output;
    Ending ending;
    /// The parts of `Neighbours`.
    const Node* depthwise = nullptr;
    Ending depthwise_ending;
    bool max_pool = false;
    /// The names of all the nodes absorbed.
    std::vector<std::string> fused;
};

/// A convolution or linear layer absorbs the addition of a tensor that is ready, and then an
/// activation. A transposed one, or a batch norm, absorbs a ReLU. In the vector shape a convolution
/// also absorbs its `Neighbours`. The result points into `graph`.
std::vector<Step> plan_steps(const Device& device, const Graph& graph, const Shapes& shapes);

}  // namespace espalier
