// Which weights a factor prunes, under every pattern but `filters`.
//
// A *row* is the output channels that share a mask: one, or up to four under `block4`. A *unit* is
// a row's weights at one position in the filter, and its magnitude is their Euclidean norm. Units
// compete within their scope, and are pruned whole. Each row keeps its largest.
#pragma once

#include <functional>

#include "sparsity/masks.h"
#include "sparsity/pruning/plan.h"

namespace espalier {

struct Row {
    std::int64_t first_channel = 0;
    std::int64_t channels = 1;
};

inline constexpr std::int64_t most_row_channels = 4;

/// Where in the layer's weights the row's `channel`-th weight at `position` is.
inline std::int64_t index_of(const PlannedLayer& layer, const Row& row, std::int64_t channel,
                             std::int64_t position) {
    return (row.first_channel + channel) * layer.filter_size + position;
}

/// Rows start afresh at each group's first channel, so a group's last row may be short.
std::vector<Row> rows_of(const PlannedLayer& layer, const Pattern& pattern);

/// Under `scope: channel`, how many units of each row are to be zero after a step to `factor`.
std::int64_t units_to_prune(const PlannedLayer& layer, Preset preset, double factor);

/// The layers whose units compete with one another, where those of each row do not compete alone.
std::vector<std::vector<const PlannedLayer*>> pools_of(const PruningPlan& plan);

/// How many of a pool's weights are to be zero after a step to `factor`.
std::int64_t zeros_wanted(const std::vector<const PlannedLayer*>& pool, double factor);

/// A model may have hundreds of millions, hence the narrow types.
struct Unit {
    /// What it competes with: beyond its own row, its magnitude once batch norm is folded.
    float score = 0;
    float magnitude = 0;
    float row_largest = 0;
    /// The place of its layer in the pool, and of its first weight in the layer.
    std::int32_t layer = 0;
    std::int32_t first = 0;
    std::uint8_t channels = 1;
    std::uint8_t live = 1;
    /// A cap forbids pruning it.
    bool capped = false;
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
