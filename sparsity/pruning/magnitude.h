// Which weights a factor prunes, under every pattern but `filters`.
//
// A *unit* is a block with its magnitude, which is the Euclidean norm of its weights. Units compete
// within their scope, and are pruned whole. Each row keeps its largest.
#pragma once

#include <functional>

#include "sparsity/masks.h"
#include "sparsity/pruning/blocks.h"
#include "sparsity/pruning/plan.h"

namespace espalier {

/// Under `scope: channel`, how many units of each row are to be zero after a step to `factor`.
std::int64_t units_to_prune(const PlannedLayer& layer, const SparsitySettings& settings,
                            double factor);

/// The layers whose units compete with one another, where those of each row do not compete alone.
std::vector<std::vector<const PlannedLayer*>> pools_of(const PruningPlan& plan);

/// How many of a pool's weights are to be zero after a step to `factor`.
std::int64_t zeros_wanted(const std::vector<const PlannedLayer*>& pool, double factor);

struct Unit : Block {
    std::uint8_t live = 0;
    /// A cap forbids pruning it.
    bool capped = false;
    /// What it competes with: beyond its own row, its magnitude once batch norm is folded.
    float score = 0;
    float magnitude = 0;
    float row_largest = 0;
    /// The place of its layer in the pool.
    std::int32_t layer = 0;
};

/// Visits the live units that a step to `factor` wants; those already pruned count towards it. Of
/// equal scores the one stored first goes first, NaN is larger than any number, and a capped unit
/// is wanted only if no other is left. Each pruned layer must have its mask. `visit` may prune the
/// unit.
void for_each_candidate(const PruningPlan& plan, double factor, const Graph& graph,
                        const Masks& masks,
                        const std::function<void(const PlannedLayer&, const Unit&)>& visit);

/// Under N:M, the pruned weights of the layer, counting at most M - N of each run.
std::int64_t zeros_within_runs(const PlannedLayer& layer, const Pattern& pattern,
                               const Masks& masks);

/// The layer's mask, which is added with every weight live if there is none.
Mask& mask_for(const PlannedLayer& layer, Masks& masks);

std::int64_t count_pruned(const PlannedLayer& layer, const Masks& masks);

}  // namespace espalier
