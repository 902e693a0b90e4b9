// What each layer costs: weights, zeros and multiply-adds.
#pragma once

#include "graph/graph.h"

namespace espalier {

/// `weights` and `zeros` count the weight tensors of convolutions and linear layers, not biases.
/// `macs` counts their multiply-adds, zeros included.
struct LayerSummary {
    std::string name;
    std::string op;
    Shape output;
    std::int64_t weights = 0;
    std::int64_t zeros = 0;
    std::int64_t macs = 0;
};

/// One entry for each node, on inputs of the given shapes.
std::vector<LayerSummary> summarize(const Graph& graph, const std::vector<Shape>& inputs);

/// The fraction of zeros in the weights of all convolutions and linear layers; 0 if there are none.
double weight_sparsity(const Graph& graph);

/// A checksum of the constants, which tells one model from another. Checkpoints store it.
std::uint64_t weights_fingerprint(const Graph& graph);

}  // namespace espalier
