// From sums and from floats to bytes, and the kernels that work on one word at a time.
#pragma once

#include "kernels_cpu/simd/functions.h"
#include "kernels_cpu/simd/integers/words.h"

namespace espalier::simd {
namespace {

/// With the `rounder` added, so that the low bits hold the level.
INLINE Floats nearest_level(Floats x, const ToLevels& rounding) {
    return limited(x, rounding.low, rounding.high) + rounder;
}

/// Of four `nearest_level`s. A negative one borrows from the next, until the zero point is added.
INLINE Floats word_of(const Floats (&levels)[4], const ToLevels& rounding) {
    Words word =
        Words{} + 0x01010101U * (rounding.zero_point - __builtin_bit_cast(std::uint32_t, rounder));
    UNROLL for (int r = 0; r < 4; ++r) word += as<Words>(levels[r]) << 8 * r;
    return as<Floats>(word);
}

INLINE Floats with_other(Floats level, Floats other, int channel, const LevelSum& sum) {
    return nearest_level(
        level * sum.factor + level_in(other, channel, sum.other_zero_point) * sum.other_factor,
        sum.rounding);
}

/// All of a `Rescale` but its table, for the four channels of one word. It is a copy, so that it
/// can stay in registers.
struct Rescaler {
    INLINE Rescaler(const Rescale& rescale, Index channel)
        : rounding(rescale.rounding), sum(rescale.sum) {
        UNROLL for (int r = 0; r < 4; ++r) {
            scales[r] = rescale.scales[channel + r];
            offsets[r] = rescale.offsets[channel + r];
        }
    }

    INLINE Floats scaled(Floats sums, int channel) const {
        return floats_of(sums) * scales[channel] + offsets[channel];
    }

    INLINE Floats alone(const Floats (&sums)[4]) const {
        Floats levels[4];
        UNROLL for (int r = 0; r < 4; ++r) levels[r] = nearest_level(scaled(sums[r], r), rounding);
        return word_of(levels, rounding);
    }

    INLINE Floats added(const Floats (&sums)[4], Floats other) const {
        Floats levels[4];
        UNROLL for (int r = 0; r < 4; ++r) levels[r] =
            with_other(nearest_level(scaled(sums[r], r), rounding) - rounder, other, r, sum);
        return word_of(levels, sum.rounding);
    }

    float scales[4], offsets[4];
    ToLevels rounding;
    LevelSum sum;
};

NO_INLINE void look_up(const std::uint8_t* table, const float* x, float* y, Index count) {
    map_vectors([=](Floats word) { return as<Floats>(looked_up(table, as<Bytes>(word))); }, y,
                count, x);
}

inline void add_words(const float* x, std::int32_t zero_point, const LevelSum& given, float* y,
                      Index count) {
    const LevelSum sum = given;
    const auto add = [&](Floats word, Floats other) {
        Floats levels[4];
        UNROLL for (int r = 0; r < 4; ++r) levels[r] =
            with_other(level_in(word, r, zero_point), other, r, sum);
        return word_of(levels, sum.rounding);
    };
    map_vectors(add, y, count, x, sum.other);
}

inline void to_bytes(const float* x, Index pitch, Index channels, float scale,
                     std::int32_t zero_point, float* y, Index count) {
    const ToLevels rounding{static_cast<float>(-zero_point), static_cast<float>(255 - zero_point),
                            zero_point};
    NO_UNROLL for (Index i = 0; i < count; i += lanes) {
        Floats levels[4];
        UNROLL for (int r = 0; r < 4; ++r) {
            levels[r] = splat(rounder);
            if (r >= channels) continue;
            const Floats values = load_up_to(x + r * pitch + i, count - i);
            levels[r] = nearest_level(is_nan(values) ? splat(0) : values / scale, rounding);
        }
        store_up_to(word_of(levels, rounding), y + i, count - i);
    }
}

inline void to_floats(const float* x, float scale, std::int32_t zero_point, float* y, Index pitch,
                      Index channels, Index count) {
    for (int r = 0; r < channels; ++r)
        map_vectors([=](Floats word) { return level_in(word, r, zero_point) * scale; },
                    y + r * pitch, count, x);
}

/// Two channels at a time, each in half a word, which holds the sum of 256 bytes.
inline void add_up(const float* x, Index count, std::int64_t* sums) {
    for (Index first = 0; first < count; first += 256) {
        Words halves[2] = {};
        NO_UNROLL for (Index i = first; i < least(first + 256, count); i += lanes) {
            const auto word = as<Words>(load_up_to(x + i, count - i));
            halves[0] += word & 0x00FF00FF;
            halves[1] += word >> 8 & 0x00FF00FF;
        }
        UNROLL for (int r = 0; r < 2; ++r) {
            std::uint32_t both = 0;
            UNROLL for (int lane = 0; lane < lanes; ++lane) both += halves[r][lane];
            sums[r] += both & 0xFFFF;
            sums[r + 2] += both >> 16;
        }
    }
}

}  // namespace
}  // namespace espalier::simd
