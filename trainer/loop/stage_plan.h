// What is settled and checked about a stage before it starts.
#pragma once

#include "graph/shapes.h"
#include "sparsity/pruning/plan.h"
#include "trainer/refit/samples.h"
#include "trainer/settings.h"

namespace espalier {

/// A stage with its length known and its pruning planned.
struct Stage {
    StageSettings settings;
    /// An epoch drops the samples that would not fill an iteration.
    std::int64_t iterations_per_epoch = 1;
    std::int64_t iterations = 0;
    std::optional<PruningPlan> pruning;
    /// If it refits. An iteration is then the turn of one layer.
    Sampling sampling;

    std::int64_t test_interval() const {
        return settings.test_every > 0 ? settings.test_every : iterations_per_epoch;
    }

    /// For remedies that lengthen the stage in the unit that its settings use.
    std::optional<std::int64_t> epoch_length_if_used() const {
        return settings.epochs > 0 ? std::optional(iterations_per_epoch) : std::nullopt;
    }
};

/// Throws InputError if the batch, the loss, a layer's name or the sparsity settings do not fit.
/// `graph` has no free size. A stage that counts iterations can be planned, though not run, without
/// the number of training `samples`.
Stage plan_stage(const StageSettings& settings, const Graph& graph,
                 std::optional<std::int64_t> samples);

/// The stage's pruning, for the graph that it starts with. A budget goes by the `chosen` targets
/// or, until there are any, by the deepest that it could choose.
PruningPlan plan_stage_pruning(const Stage& stage, const Graph& graph,
                               const std::optional<std::vector<LayerTarget>>& chosen = {});

}  // namespace espalier
