#include "kernels_cpu/integers/native_integers.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "kernels_cpu/device/arguments.h"
#include "kernels_cpu/integers/conv.h"
#include "kernels_cpu/pool/median.h"
#include "kernels_cpu/pool/pool.h"

namespace espalier {
namespace {

/// `work` takes a run of words: its place among those and among the floats, its channels and its
/// length.
Launch bind_word_runs(Cpu& cpu, std::string name, Rows channels, std::vector<Buffer> held,
                      const auto& work) {
    return cpu.bind_pieces(
        std::move(name), divide_up(channels.count, channels_a_word) * channels.length,
        channels_a_word, 0, std::move(held), [=](std::int64_t first, std::int64_t end, float*) {
            for (std::int64_t row = first / channels.length; first < end; ++row) {
                const std::int64_t count = std::min(end, (row + 1) * channels.length) - first;
                work(first, first + (channels_a_word - 1) * row * channels.length,
                     narrow(std::min(channels_a_word, channels.count - channels_a_word * row)),
                     narrow(count));
                first += count;
            }
        });
}

struct FlatTaps {
    explicit FlatTaps(const AxisTaps& all) {
        for (const std::vector<Tap>& own : all) {
            for (const Tap& tap : own)
                taps.push_back({static_cast<std::int32_t>(tap.source), tap.weight});
            starts.push_back(static_cast<std::int32_t>(taps.size()));
        }
    }

    simd::TapLists lists() const { return {taps.data(), starts.data(), std::ssize(starts) - 1}; }

    std::vector<simd::TapLists::Tap> taps;
    std::vector<std::int32_t> starts{0};
};

}  // namespace

ByteProducts NativeIntegers::byte_products() const {
    const simd::IntegerKernels& kernels = cpu_.integer_kernels();
    return {kernels.pair_limit, kernels.is_signed, kernels.is_one_instruction,
            kernels.takes_quartets, true};
}

Launch NativeIntegers::to_bytes(Rows channels, const ByteGrid& grid, const Buffer& x,
                                const Buffer& y) {
    return bind_word_runs(
        cpu_, "to_int8", channels, {x, y},
        [=, &cpu = cpu_, from = data_of(x), to = words_of(y)](
            std::int64_t word, std::int64_t value, simd::Index present, simd::Index count) {
            cpu.integer_kernels().to_bytes(cpu.now(from) + value, narrow(channels.length), present,
                                           grid.scale, grid.zero_point, to + word, count);
        });
}

Launch NativeIntegers::to_floats(Rows channels, const ByteGrid& grid, const Buffer& x,
                                 const Buffer& y) {
    return bind_word_runs(
        cpu_, "to_floats", channels, {x, y},
        [=, &cpu = cpu_, from = words_of(x), to = data_of(y)](
            std::int64_t word, std::int64_t value, simd::Index present, simd::Index count) {
            cpu.integer_kernels().to_floats(from + word, grid.scale, grid.zero_point,
                                            cpu.now(to) + value, narrow(channels.length), present,
                                            count);
        });
}

Launch NativeIntegers::integer_conv(const IntegerConv& layer,
                                    const std::optional<IntegerConv>& filter, const Buffer& x,
                                    const Buffer& y) {
    return layer.weights.is_filter() ? filter_bytes(cpu_, layer, x, y)
                                     : convolve_bytes(cpu_, layer, filter, x, y);
}

Launch NativeIntegers::add_bytes(int zero_point, const Addition& addition, const Buffer& x,
                                 const Buffer& y) {
    return cpu_.bind_pieces(
        "int8_add", y.bytes / channels_a_word, channels_a_word, 0, {x, addition.other, y},
        [=, kernel = cpu_.integer_kernels().add, whole = sum_of(addition), from = words_of(x),
         to = words_of(y)](std::int64_t first, std::int64_t end, float*) {
            simd::LevelSum sum = whole;
            sum.other += first;
            kernel(from + first, zero_point, sum, to + first, narrow(end - first));
        });
}

Launch NativeIntegers::look_up(const std::optional<ByteTable>& table, std::int64_t count,
                               const Buffer& x, std::int64_t x_offset, const Buffer& y,
                               std::int64_t y_offset) {
    return cpu_.bind_pieces(
        table ? "int8_table" : "int8_copy", count / channels_a_word, 1, 0, {x, y},
        [=, kernel = cpu_.integer_kernels().look_up,
         from = words_of(x) + x_offset / channels_a_word,
         to = words_of(y) + y_offset / channels_a_word](std::int64_t first, std::int64_t end,
                                                        float*) {
            if (table) return kernel(table->data(), from + first, to + first, narrow(end - first));
            std::memcpy(to + first, from + first, (end - first) * channels_a_word);
        });
}

Launch NativeIntegers::move_bytes(const std::optional<ByteTable>& table, std::vector<ByteRun> runs,
                                  const Buffer& x, const Buffer& y) {
    ByteTable same{};
    std::iota(same.begin(), same.end(), 0);
    const std::int64_t count = std::ssize(runs);
    const std::int64_t length = runs[0].count;
    return cpu_.bind_pieces(
        "int8_move", count, channels_a_word * length, 0, {x, y},
        [bytes = table.value_or(same), all = std::move(runs), source = data_of<std::int8_t>(x),
         target = data_of<std::int8_t>(y)](std::int64_t first, std::int64_t end, float*) {
            for (std::int64_t run = first; run < end; ++run) {
                const auto [from, from_step, to, to_step, size] = all[run];
                for (std::int64_t i = 0; i < size; ++i)
                    target[to + i * to_step] = static_cast<std::int8_t>(
                        bytes[static_cast<std::uint8_t>(source[from + i * from_step])]);
            }
        });
}

Launch NativeIntegers::max_pool_bytes(const Planes& planes, const Buffer& x, const Buffer& y) {
    return separable_pool(cpu_, "int8_max_pool", cpu_.integer_kernels().max_pool, {planes}, x, y);
}

Launch NativeIntegers::median_bytes(const PoolShape& shape, int zero_point, const Buffer& x,
                                    const Buffer& y) {
    return median_of_bytes(cpu_, shape, word_of_bytes(zero_point), x, y);
}

Launch NativeIntegers::blend_bytes(const ByteBlend& blend, const Buffer& x, const Buffer& y) {
    const std::int64_t lanes = cpu_.info().lanes();
    const std::int64_t columns = std::ssize(blend.across);
    return cpu_.bind_pieces(
        "int8_blend", blend.planes * std::ssize(blend.deep) * std::ssize(blend.down),
        channels_a_word * (blend.width + columns),
        channels_a_word * (round_up(blend.width, lanes) + round_up(columns, lanes)), {x, y},
        [kernel = cpu_.integer_kernels().blend, deep = FlatTaps(blend.deep),
         down = FlatTaps(blend.down), across = FlatTaps(blend.across),
         bound = simd::BlendJob{words_of(x), words_of(y), narrow(blend.depth), narrow(blend.height),
                                narrow(blend.width), blend.zero_point, blend.factor,
                                to_levels(blend.rounding)}](std::int64_t first, std::int64_t end,
                                                            float* scratch) {
            for (std::int64_t row = first; row < end; ++row)
                kernel(bound, deep.lists(), down.lists(), across.lists(), narrow(row), scratch);
        });
}

Launch NativeIntegers::average_bytes(Rows planes, int zero_point, float factor,
                                     const Rounding& rounding, const Buffer& x, const Buffer& y) {
    return cpu_.bind_pieces(
        "int8_average", planes.count, planes.length, 0, {x, y},
        [=, kernel = cpu_.integer_kernels().add_up, from = words_of(x),
         to = data_of<std::int8_t>(y)](std::int64_t first, std::int64_t end, float*) {
            for (std::int64_t plane = first; plane < end; ++plane) {
                std::array<std::int64_t, channels_a_word> sums{};
                kernel(from + plane * planes.length, narrow(planes.length), sums.data());
                for (std::int64_t r = 0; r < channels_a_word; ++r) {
                    const float mean =
                        static_cast<float>(sums[r] - zero_point * planes.length) * factor;
                    const float level =
                        std::nearbyint(std::clamp(mean, rounding.limits.low, rounding.limits.high));
                    to[plane * channels_a_word + r] =
                        static_cast<std::int8_t>(static_cast<int>(level) + rounding.zero_point);
                }
            }
        });
}

}  // namespace espalier
