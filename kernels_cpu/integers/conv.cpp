#include "kernels_cpu/integers/conv.h"

#include <algorithm>

#include "kernels_cpu/conv/band_launch.h"
#include "kernels_cpu/conv/layer.h"

namespace espalier {
namespace {

/// Adds what it points into to `held`. The bytes of its table have the bits of `flip` flipped.
simd::Rescale rescale_of(Cpu& cpu, const IntegerConv& layer, int flip, std::vector<Buffer>& held) {
    const IntegerWeights& weights = layer.weights;
    held.insert(held.end(),
                {weights.lists.values, weights.biases, weights.scales, weights.offsets});
    simd::Rescale rescale{data_of(weights.scales), data_of(weights.offsets),
                          narrow(layer.rounding ? 0 : layer.channels)};
    if (layer.rounding) rescale.rounding = to_levels(*layer.rounding);
    if (layer.addition) {
        rescale.sum = sum_of(*layer.addition);
        held.push_back(layer.addition->other);
    }
    if (layer.table) {
        std::vector<std::int8_t> bytes;
        for (const std::uint8_t byte : *layer.table)
            bytes.push_back(static_cast<std::int8_t>(byte ^ flip));
        rescale.table =
            static_cast<const std::uint8_t*>(held.emplace_back(cpu.upload(bytes)).memory.get());
    }
    return rescale;
}

}  // namespace

simd::ToLevels to_levels(const Rounding& rounding) {
    return {rounding.limits.low, rounding.limits.high, rounding.zero_point};
}

simd::LevelSum sum_of(const Addition& addition) {
    return {addition.factor, words_of(addition.other), addition.other_zero_point,
            addition.other_factor, to_levels(addition.rounding)};
}

Launch convolve_bytes(Cpu& cpu, const IntegerConv& layer, const std::optional<IntegerConv>& filter,
                      const Buffer& x, const Buffer& y) {
    const IntegerWeights& weights = layer.weights;
    BandLaunch launch =
        plan_bands(cpu, {layer.planes, weights.groups, weights.inputs, weights.outputs},
                   weights.lists, weights.tile_vectors,
                   {filter ? std::optional(filter->planes) : std::nullopt, filter.has_value()});
    simd::IntegerJob job{launch.job, rescale_of(cpu, layer, 0, launch.held)};
    job.layer.x = words_of(x);
    job.layer.y = words_of(y);
    job.layer.finish.bias = words_of(weights.biases);
    job.padding = word_of_bytes((filter ? *filter : layer).input_zero_point);
    if (filter) {
        job.filters = words_of(filter->weights.lists.values);
        job.filter_finish.bias = words_of(filter->weights.biases);
        job.filter_rescale =
            rescale_of(cpu, *filter, cpu.integer_kernels().is_signed ? 0x80 : 0, launch.held);
    }
    launch.held.insert(launch.held.end(), {x, y});
    const ConvKernel kernel = weights.choice.kernel;
    return cpu.bind(integer_kernel_name(kernel), launch.items, launch.scratch_floats,
                    std::move(launch.held),
                    items_of(cpu,
                             weights.lists.form.along_outputs ? cpu.integer_kernels().conv_pixel
                                                              : cpu.integer_kernels().conv_band,
                             job));
}

/// A band is whole rows of one image.
Launch filter_bytes(Cpu& cpu, const IntegerConv& layer, const Buffer& x, const Buffer& y) {
    const auto& [images, down, across] = layer.planes;
    const std::int64_t words = layer.weights.groups;
    const std::int64_t piece =
        cpu.piece_of(words * images * down.output, channels_a_word * across.output);
    const std::int64_t rows = std::min(piece, down.output);
    const std::int64_t chunk = divide_up(words, divide_up(words * rows, piece));
    std::vector held{x, y};
    simd::IntegerJob job{{.layer = {.planes = geometry_of(layer.planes),
                                    .groups = narrow(words),
                                    .inputs = 1,
                                    .x = words_of(x),
                                    .y = words_of(y)},
                          .sizes = {.images = 1,
                                    .rows = static_cast<int>(rows),
                                    .columns = static_cast<int>(across.output)},
                          .slabs = narrow(divide_up(words, chunk)),
                          .chunk = narrow(chunk),
                          .filters = words_of(layer.weights.lists.values),
                          .filter_finish = {.bias = words_of(layer.weights.biases)},
                          .padding = word_of_bytes(layer.input_zero_point)},
                         rescale_of(cpu, layer, 0, held)};
    job.filter_rescale = job.rescale;
    return cpu.bind("int8_depthwise", job.slabs * images * divide_up(down.output, rows), 0,
                    std::move(held), items_of(cpu, cpu.integer_kernels().filter_band, job));
}

}  // namespace espalier
