#include "sparsity/pruning/blocks.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace espalier {

std::vector<Row> rows_of(const PlannedLayer& layer, const Pattern& pattern) {
    const std::int64_t group_outputs = layer.outputs / layer.groups;
    std::vector<Row> rows;
    for (std::int64_t group = 0; group < layer.groups; ++group) {
        for (std::int64_t first = 0; first < group_outputs; first += pattern.outputs) {
            rows.push_back(
                {group * group_outputs + first, std::min(pattern.outputs, group_outputs - first)});
        }
    }
    return rows;
}

std::int64_t blocks_in_row(const PlannedLayer& layer, const Pattern& pattern) {
    return divide_up(layer.inputs, pattern.inputs) * layer.taps();
}

double deepest_share(const PlannedLayer& layer, const Pattern& pattern) {
    return static_cast<double>(layer.filter_size - std::min(pattern.inputs, layer.inputs)) /
           static_cast<double>(layer.filter_size);
}

std::vector<Block> blocks_of(const PlannedLayer& layer, const Pattern& pattern, const Row& row) {
    std::vector<Block> blocks;
    blocks.reserve(blocks_in_row(layer, pattern));
    const std::int64_t taps = layer.taps();
    for (std::int64_t input = 0; input < layer.inputs; input += pattern.inputs) {
        const std::int64_t first = row.first_channel * layer.filter_size + input * taps;
        for (std::int64_t tap = 0; tap < taps; ++tap) {
            blocks.push_back(
                {static_cast<std::int32_t>(first + tap), static_cast<std::uint8_t>(row.channels),
                 static_cast<std::uint8_t>(std::min(pattern.inputs, layer.inputs - input))});
        }
    }
    return blocks;
}

}  // namespace espalier
