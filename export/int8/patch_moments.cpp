#include "export/int8/patch_moments.h"

#include <algorithm>

#include "graph/patches.h"

namespace espalier {
namespace {

/// Enough for a 7x7 filter on three colours, which vary together more than anything later does.
constexpr std::int64_t most_in_a_block = 150;

}  // namespace

PatchMoments::PatchMoments(const Node& layer, const Shape& weight_shape)
    : op_(layer.op), filters_a_group_(weight_shape[0] / groups_of(op_)) {
    const std::int64_t size = element_count(weight_shape) / weight_shape[0];
    const std::int64_t taps = size / weight_shape[1];
    const std::int64_t step =
        taps > most_in_a_block ? most_in_a_block : most_in_a_block / taps * taps;
    std::vector<Block> blocks;
    for (std::int64_t first = 0; first < size; first += step) {
        const std::size_t count = std::min(step, size - first);
        blocks.push_back({static_cast<std::size_t>(first), std::vector<double>(count),
                          std::vector<double>(count * (count + 1) / 2)});
    }
    blocks_.assign(groups_of(op_), blocks);
}

void PatchMoments::add(const Tensor& input, std::int64_t samples, std::int64_t places) {
    const Patches patches(op_, input.shape);
    const std::int64_t positions = patches.positions();
    std::vector<float> patch;
    for (std::int64_t sample = 0; sample < samples; ++sample) {
        for (std::int64_t i = 0; i < std::min(places, positions); ++i) {
            patches.read(input, sample, places < positions ? random_.below(positions) : i, patch);
            add_patch(patch);
        }
    }
}

void PatchMoments::add_patch(const std::vector<float>& patch) {
    const float* values = patch.data();
    for (std::vector<Block>& group : blocks_) {
        for (Block& block : group) {
            for (std::size_t i = 0; i < block.sums.size(); ++i) {
                const double value = values[i];
                if (value == 0) continue;
                block.sums[i] += value;
                double* row = &block.products[i * (i + 1) / 2];
                for (std::size_t j = 0; j <= i; ++j) row[j] += value * values[j];
            }
            values += block.sums.size();
        }
    }
    ++patches_;
}

std::span<const PatchMoments::Block> PatchMoments::blocks(std::int64_t filter) const {
    return blocks_[filter / filters_a_group_];
}

double PatchMoments::mean(const Block& block, std::size_t i) const {
    return block.sums[i] / static_cast<double>(patches_);
}

double PatchMoments::covariance(const Block& block, std::size_t i, std::size_t j) const {
    const auto [column, row] = std::minmax(i, j);
    return block.products[row * (row + 1) / 2 + column] / static_cast<double>(patches_) -
           mean(block, i) * mean(block, j);
}

}  // namespace espalier
