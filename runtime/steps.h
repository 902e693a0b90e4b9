// Decides which nodes run inside the kernel of the one before them.
#pragma once

#include <optional>

#include "graph/shapes.h"
#include "kernels_cl/elementwise.h"

namespace espalier {

/// A node, and what it has absorbed: the parts of an `Epilogue`, by name.
struct Step {
    const Node* node;
    std::string output;
    bool relu = false;
    std::string residual;
    std::optional<Function> activation;
    std::string slopes;
};

/// A convolution or linear layer absorbs the addition of a tensor that is ready, and then an
/// activation. A transposed one, or a batch norm, absorbs a ReLU. The result points into `graph`.
std::vector<Step> plan_steps(const Graph& graph, const Shapes& shapes);

}  // namespace espalier
