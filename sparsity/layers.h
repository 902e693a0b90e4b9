// Which layers a stage prunes, and why it leaves the others.
#pragma once

#include <string>
#include <vector>

#include "graph/graph.h"
#include "sparsity/settings.h"

namespace espalier {

/// A convolution or linear layer, with its weight seen as `outputs` filters of `filter_size`.
struct PlannedLayer {
    std::string name;
    /// The weight tensor's name, which is the key of its mask.
    std::string weight;
    std::int64_t outputs = 0;
    std::int64_t filter_size = 0;
    std::int64_t groups = 1;
    /// A few words, such as "first layer". Empty if the layer is pruned.
    std::string skip_reason;
    /// Whether its weights count towards the target.
    bool counted = false;
    /// The layer is pruned to this times a step's factor.
    double factor_scale = 1;

    bool pruned() const { return skip_reason.empty(); }
    std::int64_t weights() const { return outputs * filter_size; }
};

/// Every convolution and linear layer, in the graph's order. Throws InputError if an entry of
/// `include` or `exclude` matches none of them. `softmax_loss` says that a softmax, which the graph
/// lacks, reads its outputs.
std::vector<PlannedLayer> choose_layers(const Graph& graph, const SparsitySettings& settings,
                                        bool softmax_loss = false);

/// The first few items with commas between, and how many more there are: for messages.
std::string list_briefly(const std::vector<std::string>& items);

}  // namespace espalier
