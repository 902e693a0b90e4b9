#include "export/int8/patch_moments.h"

#include <algorithm>

namespace espalier {
namespace {

/// Enough for a 7x7 filter on three colours, which vary together more than anything later does.
constexpr std::int64_t most_in_a_block = 150;

std::int64_t groups_of(const Operator& op) {
    return std::visit(
        [](const auto& layer) -> std::int64_t {
            if constexpr (requires { layer.groups; }) return layer.groups;
            return 1;
        },
        op);
}

/// As `window_sources`, for the axes that `place_transposed` gives.
std::vector<std::int64_t> transposed_sources(const std::vector<WindowAxis>& axes,
                                             std::int64_t position) {
    std::int64_t inner = 1;
    for (const WindowAxis& axis : axes) inner *= axis.input;
    std::vector<std::int64_t> sources{0};
    for (const WindowAxis& axis : axes) {
        inner /= axis.input;
        const std::int64_t place = position / inner % axis.input + axis.pad_begin;
        std::vector<std::int64_t> finer;
        for (const std::int64_t outer : sources) {
            for (std::int64_t tap = 0; tap < axis.kernel; ++tap) {
                const std::int64_t reach = place - tap * axis.dilation;
                const bool hits = outer >= 0 && reach >= 0 && reach % axis.stride == 0 &&
                                  reach / axis.stride < axis.output;
                finer.push_back(hits ? outer * axis.output + reach / axis.stride : in_padding);
            }
        }
        sources = std::move(finer);
    }
    return sources;
}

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
    const auto* transposed = std::get_if<ConvTranspose>(&op_);
    std::vector<WindowAxis> axes;
    if (const auto* conv = std::get_if<Conv>(&op_)) axes = place_window(conv->window, input.shape);
    if (transposed != nullptr)
        axes = place_transposed(transposed->window, transposed->output_padding, input.shape);
    std::int64_t positions = 1;
    for (const WindowAxis& axis : axes)
        positions *= transposed != nullptr ? axis.input : axis.output;

    const std::size_t size = input.values.size() / input.shape[0];
    for (std::int64_t sample = 0; sample < samples; ++sample) {
        for (std::int64_t i = 0; i < std::min(places, positions); ++i) {
            const std::int64_t position = places < positions ? random_.below(positions) : i;
            add_patch(std::span(input.values).subspan(sample * size, size), input.shape[1],
                      transposed != nullptr ? transposed_sources(axes, position)
                                            : window_sources(axes, position));
        }
    }
}

void PatchMoments::add_patch(std::span<const float> sample, std::int64_t channels,
                             const std::vector<std::int64_t>& sources) {
    std::vector<double> patch;
    patch.reserve(channels * sources.size());
    for (std::size_t plane = 0; plane < sample.size(); plane += sample.size() / channels) {
        for (const std::int64_t source : sources)
            patch.push_back(source < 0 ? 0 : sample[plane + source]);
    }
    const double* values = patch.data();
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
