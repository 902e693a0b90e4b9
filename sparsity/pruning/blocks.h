// How a pattern divides a layer's weights into the blocks that are pruned whole.
//
// A *row* is the output channels that share a mask. Each row has the same number of blocks: one for
// each tap and each run of the pattern's input channels. Without blocks, a block is one weight.
#pragma once

#include "sparsity/layers.h"

namespace espalier {

struct Row {
    std::int64_t first_channel = 0;
    std::int64_t channels = 1;
};

/// A model may have hundreds of millions, hence the narrow types.
struct Block {
    /// The place of its first weight in the layer.
    std::int32_t first = 0;
    /// Its output and its input channels. The last of a group may be fewer than the pattern's.
    std::uint8_t channels = 1;
    std::uint8_t inputs = 1;
};

/// Rows start afresh at each group's first channel.
std::vector<Row> rows_of(const PlannedLayer& layer, const Pattern& pattern);

std::int64_t blocks_in_row(const PlannedLayer& layer, const Pattern& pattern);

/// The most of its weights that a layer is sure to be able to lose, since each row keeps a block.
double deepest_share(const PlannedLayer& layer, const Pattern& pattern);

/// In the order of their first weights.
std::vector<Block> blocks_of(const PlannedLayer& layer, const Pattern& pattern, const Row& row);

/// Calls `visit` with the place in the layer of each of the block's weights.
void for_each_weight(const PlannedLayer& layer, const Block& block, const auto& visit) {
    const std::int64_t taps = block.inputs > 1 ? layer.taps() : 0;
    for (std::int64_t channel = 0; channel < block.channels; ++channel) {
        for (std::int64_t input = 0; input < block.inputs; ++input)
            visit(block.first + channel * layer.filter_size + input * taps);
    }
}

}  // namespace espalier
