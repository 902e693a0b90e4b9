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
    /// Set if it must meet a target by itself. The other layers meet the plan's together.
    std::optional<double> own_target;
    /// Of one group.
    std::int64_t inputs = 0;
    /// Under `filters`: why some of the channels of a pruned layer stay.
    std::string remark;
    /// Under `filters`: it has a target of its own, and can lose no channel.
    bool stuck = false;
    /// Under N:M: it was chosen, and M does not divide its inputs.
    bool indivisible = false;
    /// Its weight is an earlier layer's, and is pruned and counted there.
    bool borrows = false;

    bool pruned() const { return skip_reason.empty(); }
    bool depthwise() const { return groups > 1 && inputs == 1; }
    std::int64_t weights() const { return outputs * filter_size; }
    std::int64_t taps() const { return filter_size / inputs; }
};

/// Every convolution and linear layer, in the graph's order. Throws InputError if an entry of
/// `include`, `exclude` or `layers` matches none of them. `softmax_loss` says that a softmax, which
/// the graph lacks, reads its outputs.
std::vector<PlannedLayer> choose_layers(const Graph& graph, const SparsitySettings& settings,
                                        bool softmax_loss = false);

/// The skip reason of a layer that the settings leave out by name.
inline constexpr std::string_view excluded_by_name = "excluded";

/// For each output channel, the size of the factor that the batch norm after the layer applies; 1
/// where there is none. Times this, the weights of different channels and layers can be compared.
std::vector<double> batch_norm_gains(const Graph& graph, const PlannedLayer& layer);

}  // namespace espalier
