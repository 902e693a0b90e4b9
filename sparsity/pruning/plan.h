// All that is decided about a stage's pruning before it starts. None of it depends on the weights.
#pragma once

#include "sparsity/channels/families.h"
#include "sparsity/schedule.h"

namespace espalier {

struct PruningPlan {
    /// With the defaults filled in: a cap may be unset, and then there is no such cap. Where all
    /// targets are the layers' own, `target` is where the ramp ends.
    SparsitySettings settings;
    std::int64_t iterations = 0;
    Ramp ramp;
    /// Every convolution and linear layer, pruned or not.
    std::vector<PlannedLayer> layers;
    /// Under `filters`.
    ChannelMap channels;
    std::vector<Family> families;

    bool removes_filters() const { return settings.pattern == Pattern::filters; }
};

/// Throws InputError for a value out of range or a name that matches no layer. A target that cannot
/// be reached is no error here: `forecast` finds it. `softmax_loss` is as for `choose_layers`.
PruningPlan plan_pruning(const Graph& graph, const SparsitySettings& settings,
                         std::int64_t stage_iterations, bool softmax_loss = false);

/// Each layer that a target of its own would decide something for, with the highest that it could
/// meet, up to `deepest_budget_target`. Of layers whose channels go together, only the first is
/// listed. Under a budget, those that the user has given a target are not.
std::vector<LayerTarget> deepest_targets(const Graph& graph, SparsitySettings settings);

}  // namespace espalier
