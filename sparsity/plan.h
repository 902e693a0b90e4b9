// All that is decided about a stage's pruning before it starts. None of it depends on the weights.
#pragma once

#include "sparsity/layers.h"
#include "sparsity/schedule.h"

namespace espalier {

struct PruningPlan {
    /// With the defaults filled in: only a cap can be unset, and then there is no such cap.
    SparsitySettings settings;
    std::int64_t iterations = 0;
    Ramp ramp;
    /// Every convolution and linear layer, pruned or not.
    std::vector<PlannedLayer> layers;
};

/// Throws InputError for a value out of range or a name that matches no layer. A target that cannot
/// be reached is no error here: `forecast` finds it. `softmax_loss` is as for `choose_layers`.
PruningPlan plan_pruning(const Graph& graph, const SparsitySettings& settings,
                         std::int64_t stage_iterations, bool softmax_loss = false);

}  // namespace espalier
