// Pruning during a stage. For each iteration i from 0 to the stage's length inclusive, after i
// updates:
//
//     if (step_due(plan, progress, i)) take_step(plan, progress, i, graph, masks);
#pragma once

#include <functional>
#include <optional>

#include "sparsity/masks.h"
#include "sparsity/pruning/plan.h"
#include "sparsity/tally.h"

namespace espalier {

/// All that a checkpoint needs besides the masks. Each stage starts from the default.
struct PruningProgress {
    std::int64_t steps = 0;
    bool finished = false;

    bool operator==(const PruningProgress&) const = default;
};

struct PruningStep {
    std::int64_t iteration = 0;
    double factor = 0;
    /// After the step, over the layers that the plan counts.
    double sparsity = 0;

    bool operator==(const PruningStep&) const = default;
};

/// Cheap, and false once the step at `iteration` has been taken, so a resumed run may ask again.
bool step_due(const PruningPlan& plan, const PruningProgress& progress, std::int64_t iteration);

/// Zeroes weights and clears their masks, adding masks that are missing. It touches only the layers
/// that the plan prunes and, under `filters`, those that read them. Returns nothing if no step is
/// due, or none turns out to be needed.
std::optional<PruningStep> take_step(const PruningPlan& plan, PruningProgress& progress,
                                     std::int64_t iteration, Graph& graph, Masks& masks);

/// One step to `factor`, whenever it may be due. Returns whether a cap held a weight back.
bool prune_to(const PruningPlan& plan, double factor, Graph& graph, Masks& masks);

/// Over the layers that the plan counts.
Tally tally(const PruningPlan& plan, const Masks& masks);

/// What came of pruning every layer to one factor.
struct Pruned {
    Tally tally;
    bool held_back_by_cap = false;
};

/// The rule for when to prune, how far and when to stop. `take_step` runs it on weights and
/// `forecast` on counts, so they cannot disagree.
std::optional<PruningStep> advance(const PruningPlan& plan, PruningProgress& progress,
                                   std::int64_t iteration, const Tally& before,
                                   const std::function<Pruned(double factor)>& prune);

}  // namespace espalier
