#include "kernels_cl/integers/opencl_integers.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/arithmetic.h"
#include "base/error.h"
#include "engine/conv/wide_schedule.h"
#include "kernels_cl/integers/average.cl.h"
#include "kernels_cl/integers/byte_median.cl.h"
#include "kernels_cl/integers/bytes.cl.h"
#include "kernels_cl/pool/pool.h"
#include "kernels_cl/wide/elements.h"
#include "kernels_cl/wide/shared.h"
#include "kernels_cl/wide/strips.h"
#include "kernels_cl/wide/tiles.h"

namespace espalier {
namespace {

Defines in_wide_shape(Defines defines = {}) {
    defines.wide = true;
    return defines;
}

shared::Levels levels_argument(const Rounding& rounding) {
    return {rounding.limits.low, rounding.limits.high, rounding.zero_point};
}

shared::ByteEnding ending_argument(const Rounding& own, const Addition& addition) {
    return {levels_argument(own), addition.factor, addition.other_factor, addition.other_zero_point,
            levels_argument(addition.rounding)};
}

/// The least float that becomes each byte but the first.
std::vector<float> edges_of(const ByteGrid& grid) {
    std::vector<float> edges(ByteGrid::highest_byte + 1);
    for (int byte = 1; byte <= ByteGrid::highest_byte; ++byte) {
        float& edge = edges[byte] = grid.value_of(byte) - grid.scale / 2;
        while (grid.byte_of(edge) >= byte) edge = std::nextafter(edge, -INFINITY);
        while (grid.byte_of(edge) < byte) edge = std::nextafter(edge, INFINITY);
    }
    return edges;
}

}  // namespace

ByteProducts OpenClIntegers::byte_products() const {
    return {.is_signed = family_of(device_.info()) == GpuFamily::mali};
}

Buffer OpenClIntegers::upload(const std::optional<ByteTable>& table) {
    return table ? device_.upload(std::vector<std::int8_t>(table->begin(), table->end()))
                 : Buffer{};
}

Launch OpenClIntegers::to_bytes(Rows channels, const ByteGrid& grid, const Buffer& x,
                                const Buffer& y) {
    return renamed("to_int8",
                   device_.bind(bytes_cl, "to_bytes", in_wide_shape(),
                                {channels.length, divide_up(channels.count, channels_a_word)},
                                {x, device_.upload(edges_of(grid)), y, channels.count,
                                 channels.length, 1 / grid.scale, grid.zero_point}));
}

Launch OpenClIntegers::to_floats(Rows channels, const ByteGrid& grid, const Buffer& x,
                                 const Buffer& y) {
    return device_.bind(bytes_cl, "to_floats", in_wide_shape(),
                        {channels.length, divide_up(channels.count, channels_a_word)},
                        {x, y, channels.count, channels.length, grid.scale, grid.zero_point});
}

Launch OpenClIntegers::integer_conv(const IntegerConv& layer, const std::optional<IntegerConv>&,
                                    const Buffer& x, const Buffer& y) {
    const IntegerWeights& weights = layer.weights;
    const Addition addition = layer.addition.value_or(Addition{});
    return renamed(
        integer_kernel_name(weights.choice.kernel),
        bind_tiles(device_, {layer.in_words(), layer.schedule, x, weights.lists, {}, y},
                   wide_defines(layer.planes, x, y)
                       .set("NUMBERS", "BYTES")
                       .set("SIGNED", byte_products().is_signed ? 1 : 0)
                       .set("DP4A", device_.driver_side().has_dp4a ? 1 : 0)
                       .set("DOTPSU4", device_.driver_side().has_dotpsu4 ? 1 : 0)
                       .set("ROUNDS", layer.rounding ? 1 : 0)
                       .set("ADDS", layer.addition ? 1 : 0)
                       .set("LOOKS_UP", layer.table ? 1 : 0),
                   {weights.biases, weights.scales, weights.offsets, addition.other,
                    upload(layer.table), word_of_bytes(layer.input_zero_point), layer.channels,
                    ending_argument(layer.rounding.value_or(Rounding{}), addition)}));
}

Launch OpenClIntegers::add_bytes(int zero_point, const Addition& addition, const Buffer& x,
                                 const Buffer& y) {
    const std::int64_t words = y.bytes / channels_a_word;
    return renamed("int8_add", device_.bind(bytes_cl, "add", in_wide_shape(), {words},
                                            {x, addition.other, y, words,
                                             ending_argument({{}, zero_point}, addition)}));
}

Launch OpenClIntegers::look_up(const std::optional<ByteTable>& table, std::int64_t count,
                               const Buffer& x, std::int64_t x_offset, const Buffer& y,
                               std::int64_t y_offset) {
    const std::int64_t words = count / channels_a_word;
    return renamed(table ? "int8_table" : "int8_copy",
                   device_.bind(bytes_cl, "look_up", in_wide_shape(), {words},
                                {x, upload(table), y, words, x_offset / channels_a_word,
                                 y_offset / channels_a_word}));
}

Launch OpenClIntegers::move_bytes(const std::optional<ByteTable>& table, std::vector<ByteRun> runs,
                                  const Buffer& x, const Buffer& y) {
    std::vector<std::int32_t> numbers;
    for (const auto& [from, from_step, to, to_step, count] : runs) {
        for (const std::int64_t number : {from, from_step, to, to_step, count})
            numbers.push_back(static_cast<std::int32_t>(number));
    }
    const std::int64_t longest = std::ranges::max(runs, {}, &ByteRun::count).count;
    return renamed("int8_move",
                   device_.bind(bytes_cl, "move", in_wide_shape(), {longest, std::ssize(runs)},
                                {x, upload(table), device_.upload(numbers), y}));
}

Launch OpenClIntegers::max_pool_bytes(const Planes& planes, const Buffer& x, const Buffer& y) {
    return renamed("int8_max_pool", pool_in_strips(device_, planes, PoolKind::maximum, x, y));
}

Launch OpenClIntegers::median_bytes(const PoolShape& shape, int zero_point, const Buffer& x,
                                    const Buffer& y) {
    const Planes& planes = shape.planes;
    return renamed("int8_median",
                   device_.bind(byte_median_cl, "median",
                                in_wide_shape(with_border(window_defines(planes), shape.border)),
                                {planes.output_pixels()},
                                {x, y, planes_argument(planes), word_of_bytes(zero_point)}));
}

Launch OpenClIntegers::blend_bytes(const ByteBlend& blend, const Buffer& x, const Buffer& y) {
    std::vector<std::int32_t> starts{0};
    std::vector<std::int32_t> taps;
    for (const AxisTaps* axis : {&blend.deep, &blend.down, &blend.across}) {
        for (const std::vector<Tap>& own : *axis) {
            for (const Tap& tap : own) {
                taps.push_back(static_cast<std::int32_t>(tap.source));
                taps.push_back(std::bit_cast<std::int32_t>(tap.weight));
            }
            starts.push_back(static_cast<std::int32_t>(taps.size() / 2));
        }
    }
    const std::int64_t rows = std::ssize(blend.down);
    const std::int64_t columns = std::ssize(blend.across);
    const std::int64_t words = blend.planes * std::ssize(blend.deep) * rows * columns;
    return renamed(
        "int8_blend",
        device_.bind(bytes_cl, "blend", in_wide_shape(), {words},
                     {x, device_.upload(starts), device_.upload(taps), y, words, blend.depth,
                      blend.height, blend.width, std::ssize(blend.deep), rows, columns,
                      blend.zero_point, blend.factor, levels_argument(blend.rounding)}));
}

Launch OpenClIntegers::average_bytes(Rows planes, int zero_point, float factor,
                                     const Rounding& rounding, const Buffer& x, const Buffer& y) {
    constexpr std::int64_t longest = INT32_MAX / ByteGrid::highest_byte;
    if (planes.length > longest) {
        throw InputError(
            "it averages {} bytes, and the device's integers hold the sum of {}\n"
            "  use a smaller input, or --engine native",
            planes.length, longest);
    }
    return renamed(
        "int8_average",
        device_.bind(average_cl, "average", in_wide_shape(), {.x = planes.count, .teams = true},
                     {x, y, planes.length, zero_point, factor, levels_argument(rounding)}));
}

}  // namespace espalier
