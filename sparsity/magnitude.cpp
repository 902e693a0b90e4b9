#include "sparsity/magnitude.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace espalier {
namespace {

std::int64_t row_channels(Pattern pattern) {
    switch (pattern) {
        case Pattern::block4:
            return most_row_channels;
        case Pattern::unstructured:
            break;
    }
    return 1;
}

/// Nothing if the unit is already pruned.
std::optional<float> magnitude_at(const PlannedLayer& layer, const Row& row, std::int64_t position,
                                  std::span<const float> weights, const Mask& mask) {
    bool live = false;
    double squares = 0;
    for (std::int64_t channel = 0; channel < row.channels; ++channel) {
        const std::int64_t index = index_of(layer, row, channel, position);
        if (mask[index] == 0) continue;
        live = true;
        squares += static_cast<double>(weights[index]) * weights[index];
    }
    if (!live) return std::nullopt;
    if (std::isnan(squares)) return std::numeric_limits<float>::infinity();
    return static_cast<float>(std::sqrt(squares));
}

/// Limits are rounded to float, so that a weight of 0.7F is at a cap of 0.7. A zero loses nothing
/// by being pruned, even where it is the largest in its row.
bool caps_allow(const SparsitySettings& settings, float magnitude, float row_largest) {
    const auto below = [&](std::optional<double> cap, double scale) {
        return !cap || magnitude < static_cast<float>(*cap * scale);
    };
    return magnitude == 0 || (below(settings.threshold_maxratio, row_largest) &&
                              below(settings.threshold_value_max, 1));
}

}  // namespace

std::vector<Row> rows_of(const PlannedLayer& layer, Pattern pattern) {
    const std::int64_t height = row_channels(pattern);
    const std::int64_t group_outputs = layer.outputs / layer.groups;
    std::vector<Row> rows;
    for (std::int64_t group = 0; group < layer.groups; ++group) {
        for (std::int64_t first = 0; first < group_outputs; first += height) {
            rows.push_back(
                {group * group_outputs + first, std::min(height, group_outputs - first)});
        }
    }
    return rows;
}

std::int64_t count_up(double fraction, std::int64_t count) {
    constexpr double noise = 1e-14;
    return std::llround(std::ceil(fraction * static_cast<double>(count) * (1 - noise)));
}

std::int64_t units_to_prune(const PlannedLayer& layer, Preset preset, double factor) {
    const double fraction = factor * layer.factor_scale;
    const std::int64_t units = layer.filter_size;
    const std::int64_t wanted =
        preset == Preset::jacinto
            ? static_cast<std::int64_t>(static_cast<float>(fraction) * static_cast<float>(units))
            : count_up(fraction, units);
    return std::min(wanted, units - 1);
}

Candidates find_candidates(const PlannedLayer& layer, const Row& row, std::int64_t count,
                           std::span<const float> weights, const Mask& mask) {
    Candidates found;
    found.units.reserve(layer.filter_size);
    for (std::int64_t position = 0; position < layer.filter_size; ++position) {
        if (const auto magnitude = magnitude_at(layer, row, position, weights, mask)) {
            found.units.push_back({*magnitude, position});
            found.row_largest = std::max(found.row_largest, *magnitude);
        }
    }
    const std::int64_t already_pruned = layer.filter_size - std::ssize(found.units);
    const std::int64_t more = std::max<std::int64_t>(count - already_pruned, 0);
    std::nth_element(found.units.begin(), found.units.begin() + more, found.units.end());
    found.units.resize(more);
    return found;
}

bool prune_layer(const PlannedLayer& layer, const SparsitySettings& settings, double factor,
                 std::span<float> weights, Mask& mask) {
    const std::int64_t count = units_to_prune(layer, settings.preset, factor);
    bool held_back = false;
    for (const Row& row : rows_of(layer, settings.pattern)) {
        const Candidates candidates = find_candidates(layer, row, count, weights, mask);
        for (const Unit& unit : candidates.units) {
            if (!caps_allow(settings, unit.magnitude, candidates.row_largest)) {
                held_back = true;
                continue;
            }
            for (std::int64_t channel = 0; channel < row.channels; ++channel) {
                const std::int64_t index = index_of(layer, row, channel, unit.position);
                mask[index] = 0;
                weights[index] = 0;
            }
        }
    }
    return held_back;
}

Mask& mask_for(const PlannedLayer& layer, Masks& masks) {
    return masks.try_emplace(layer.weight, layer.weights(), std::uint8_t{1}).first->second;
}

std::int64_t count_pruned(const PlannedLayer& layer, const Masks& masks) {
    const auto mask = masks.find(layer.weight);
    return mask == masks.end() ? 0 : std::ranges::count(mask->second, 0);
}

}  // namespace espalier
