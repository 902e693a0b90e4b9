// Medians of floats by networks of min and max. They run on integer keys, which keep every bit of a
// float.
#pragma once

#include "kernels_cpu/simd/median_steps.h"

namespace espalier::simd {
namespace {

/// Puts a float's bits in its order, with -0 before +0, and back again.
INLINE Ints ordered(Ints bits) {
    return bits ^ ((bits >> 31) & 0x7FFFFFFF);
}

INLINE void store_median(Ints key, float* to, Index count) {
    store_up_to(__builtin_bit_cast(Floats, ordered(key)), to, count);
}

/// It writes whole vectors.
inline bool make_keys(const float* x, Index step, std::int32_t* keys, Index count) {
    Ints nan = {};
    const auto make = [&](Index known_step) {
        NO_UNROLL for (Index i = 0; i < count; i += lanes) {
            const Floats values = load_spaced(x + i * known_step, known_step, count - i);
            nan |= is_nan(values);
            store(ordered(__builtin_bit_cast(Ints, values)), keys + i);
        }
    };
    if (step == 1) {
        make(1);
    } else {
        make(step);
    }
    return total(nan ? splat(1) : splat(0)) > 0;
}

/// It reads and writes whole vectors.
inline void split_phases(const std::int32_t* row, Index stride, Index phases, Index count,
                         std::int32_t* to, Index pitch) {
    for (Index phase = 0; phase < phases; ++phase, ++row, to += pitch) {
        NO_UNROLL for (Index i = 0; i < count; i += lanes) {
            const std::int32_t* from = row + i * stride;
            Ints found{};
#if defined(__AVX512F__)
            Ints places = lane_numbers() * static_cast<int>(stride);
            NO_UNROLL for (Index k = 0; k < lanes * stride; k += 2 * lanes, places -= 2 * lanes) {
                const __m512i picked = _mm512_permutex2var_epi32(
                    load<__m512i>(from + k), __builtin_bit_cast(__m512i, places),
                    load<__m512i>(from + k + lanes));
                found = places >= 0 ? __builtin_bit_cast(Ints, picked) : found;
            }
#else
            UNROLL for (int lane = 0; lane < lanes; ++lane) found[lane] = from[lane * stride];
#endif
            store(found, to + i);
        }
    }
}

/// `count` neighbours in each of `rows`.
template <int rows, int count>
INLINE void sort(const std::int32_t* keys, Index pitch, Ints* sorted) {
    if constexpr (rows * count == 1) {
        sorted[0] = load<Ints>(keys);
    } else {
        constexpr int first = rows > 1 ? rows / 2 * count : count / 2;
        Ints halves[rows * count];
        if constexpr (rows > 1) {
            sort<rows / 2, count>(keys, pitch, halves);
            sort<rows - rows / 2, count>(keys + rows / 2 * pitch, pitch, halves + first);
        } else {
            sort<1, first>(keys, pitch, halves);
            sort<1, count - first>(keys + first, pitch, halves + first);
        }
        merge<first, rows * count - first>(halves, halves + first, sorted);
    }
}

/// Of sorted `common` values and a sorted row. It is the least, over the ways to take rank + 1 of
/// the two, of the largest taken.
template <int side>
INLINE Ints median_with(const Ints* common, const Ints* own) {
    constexpr int rank = side * side / 2;
    Ints median = common[rank];
    UNROLL for (int j = 0; j < side; ++j) median =
        lower(median, higher(own[j], common[rank - 1 - j]));
    return median;
}

/// Two windows, one below the other, share all rows but one.
template <int side>
NO_INLINE void median_of(const MedianRows& job) {
    const Index pitch = job.tile_pitch / 2;
    const Index columns = job.columns;
    for (Index row = 0; row < job.rows; row += 2) {
        const std::int32_t* keys = job.keys + row * pitch;
        float* to = job.y + row * columns;
        const bool both = row + 1 < job.rows;
        NO_UNROLL for (Index i = 0; i < columns; i += lanes) {
            Ints common[(side - 1) * side];
            sort<side - 1, side>(keys + pitch + i, pitch, common);
            UNROLL for (int second = 0; second < 2; ++second) {
                Ints own[side];
                sort<1, side>(keys + second * side * pitch + i, pitch, own);
                if (second == 0 || both)
                    store_median(median_with<side>(common, own), to + second * columns + i,
                                 columns - i);
            }
        }
    }
}

/// The same for a side of 7 or 9, going down each column of vectors. A row is then sorted once, and
/// so is each pair of rows, and each two pairs.
template <int side>
NO_INLINE void median_down(const MedianRows& job) {
    constexpr int pairs = side / 2;
    const Index pitch = job.tile_pitch / 2;
    // Step j adds the rows 2j + 1 and 2j + 2, and sorts the one after them.
    struct Step {
        Ints second[side], next[side], pair[2 * side], four[4 * side];
    };
    Step steps[pairs + 1] = {};
    for (Index i = 0; i < job.columns; i += lanes) {
        NO_UNROLL for (Index j = -1, row = -2 * pairs; row < job.rows; ++j, row += 2) {
            const auto back = [&](int count) -> Step& {
                return steps[(j + pairs + 2 - count) % (pairs + 1)];
            };
            Step& now = back(0);
            NO_UNROLL for (int k = 0; k < 2; ++k) sort<1, side>(
                job.keys + (2 * j + 2 + k) * pitch + i, 0, k == 0 ? now.second : now.next);
            if (j >= 0) merge<side, side>(back(1).next, now.second, now.pair);
            if (j >= 1) merge<2 * side, 2 * side>(back(1).pair, now.pair, now.four);
            if (row < 0) continue;
            Ints common[2 * pairs * side];
            merge<(2 * pairs - 4) * side, 4 * side>(pairs == 3 ? back(2).pair : back(2).four,
                                                    now.four, common);
            float* to = job.y + row * job.columns + i;
            store_median(median_with<side>(common, back(pairs).second), to, job.columns - i);
            if (row + 1 < job.rows)
                store_median(median_with<side>(common, now.next), to + job.columns,
                             job.columns - i);
        }
    }
}

/// One window at a time, wherever its taps are.
template <int taps>
NO_INLINE void median_of_taps(const MedianRows& given) {
    const MedianRows job = given;
    for (Index row = 0; row < job.rows; ++row) {
        NO_UNROLL for (Index i = 0; i < job.columns; i += lanes) {
            Ints sorted[taps];
            sort_taps<taps>(job.keys + row * job.tile_pitch + i, job.program, sorted);
            store_median(sorted[(taps - 1) / 2], job.y + row * job.columns + i, job.columns - i);
        }
    }
}

struct FloatOrder {
    using Keys = Ints;
    static constexpr std::int32_t largest = 0x7FFFFFFF;
    static INLINE void put(Ints key, float* to, Index count) { store_median(key, to, count); }
};

inline void median_by_steps(const MedianRows& job) {
    (job.results != nullptr     ? run_steps<FloatOrder>
     : job.program_length == 4  ? median_of_taps<4>
     : job.program_length == 9  ? median_of_taps<9>
     : job.program_length == 16 ? median_of_taps<16>
                                : median_of_taps<25>)(job);
}

inline void median_of_squares(const MedianRows& job, Index side) {
    (side == 3   ? median_of<3>
     : side == 5 ? median_of<5>
     : side == 7 ? median_down<7>
                 : median_down<9>)(job);
}

}  // namespace
}  // namespace espalier::simd
