// Whether a finished stage met its target, and if not, what stood in the way.
#pragma once

#include "sparsity/pruning/steps.h"

namespace espalier {

/// A layer is nearly empty when less than this fraction of its weights, or under `filters` of its
/// channels, is live.
inline constexpr double nearly_empty_density = 0.02;

struct PruningOutcome {
    /// Over the layers that the plan counts.
    double sparsity = 0;
    bool met = false;
    /// Empty if `met`. It follows the stage's name: "ended at sparsity 0.590, short of target 0.8",
    /// and then indented lines with the layers, the cap and the remedy.
    std::string explanation;
    /// Layer names, whether or not this stage pruned them.
    std::vector<std::string> nearly_empty;
};

/// `graph` holds the weights at the stage's end. `iterations_per_epoch` is as for `forecast`.
PruningOutcome assess_pruning(const PruningPlan& plan, const PruningProgress& progress,
                              const Graph& graph, const Masks& masks,
                              std::optional<std::int64_t> iterations_per_epoch = std::nullopt);

}  // namespace espalier
