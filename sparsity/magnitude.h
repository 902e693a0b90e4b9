// Which weights of a layer a factor prunes.
//
// A *row* is the output channels that share a mask: one, or up to four under `block4`. A *unit* is
// a row's weights at one position in the filter, and its magnitude is their Euclidean norm. Units
// compete within their row, and are pruned whole.
#pragma once

#include <span>
#include <tuple>

#include "sparsity/layers.h"
#include "sparsity/masks.h"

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
std::vector<Row> rows_of(const PlannedLayer& layer, Pattern pattern);

/// `fraction` of `count`, rounded up, except that 0.07 * 100 = 7.000000000000001 is 7.
std::int64_t count_up(double fraction, std::int64_t count);

/// How many units of each row are to be zero after a step to `factor`. Never all of them.
std::int64_t units_to_prune(const PlannedLayer& layer, Preset preset, double factor);

struct Unit {
    float magnitude = 0;
    std::int64_t position = 0;

    bool operator<(const Unit& other) const {
        return std::tie(magnitude, position) < std::tie(other.magnitude, other.position);
    }
};

/// The live units that a step would take from a row if there were no caps.
struct Candidates {
    std::vector<Unit> units;
    /// The largest magnitude in the whole row.
    float row_largest = 0;
};

/// Units that are already pruned count towards `count`. Of equal magnitudes, the earlier position
/// goes first, and NaN is larger than any number.
Candidates find_candidates(const PlannedLayer& layer, const Row& row, std::int64_t count,
                           std::span<const float> weights, const Mask& mask);

/// Prunes every row as far as the caps in `settings` allow. Returns whether they held a unit back.
bool prune_layer(const PlannedLayer& layer, const SparsitySettings& settings, double factor,
                 std::span<float> weights, Mask& mask);

/// The layer's mask, which is added with every weight live if there is none.
Mask& mask_for(const PlannedLayer& layer, Masks& masks);

std::int64_t count_pruned(const PlannedLayer& layer, const Masks& masks);

}  // namespace espalier
