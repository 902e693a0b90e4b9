// Medians by networks of min and max. They run on integer keys, which keep every bit of a float.
#pragma once

#include "kernels_cpu/simd/vector.h"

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

INLINE Ints lower(Ints a, Ints b) {
    return a < b ? a : b;
}
INLINE Ints higher(Ints a, Ints b) {
    return a > b ? a : b;
}

inline void median_by_steps(const MedianRows& job) {
    struct Wire {
        Ints vectors[vectors_a_wire];
    };
    auto* wires = reinterpret_cast<Wire*>(job.wires);
    const WireStep* end = job.steps + job.step_count;
    const std::int32_t* keys = job.keys;
    for (Index row = 0; row < job.rows; row += job.tile, keys += job.tile_pitch) {
        for (Index i = 0; i < job.columns; i += vectors_a_wire * lanes) {
            for (Index input = 0; input < job.inputs; ++input) {
                UNROLL for (int v = 0; v < vectors_a_wire; ++v) wires[input].vectors[v] =
                    load<Ints>(keys + job.offsets[input] + i + v * lanes);
            }
            NO_UNROLL for (const WireStep* next = job.steps; next < end; ++next) {
                const WireStep step = *next;
                const Ints* a = wires[step.a].vectors;
                const Ints* b = wires[step.b].vectors;
                Ints* to = wires[step.to].vectors;
                if (step.larger != 0) {
                    UNROLL for (int v = 0; v < vectors_a_wire; ++v) to[v] = higher(a[v], b[v]);
                } else {
                    UNROLL for (int v = 0; v < vectors_a_wire; ++v) to[v] = lower(a[v], b[v]);
                }
            }
            for (Index r = 0; r < least(job.tile, job.rows - row); ++r) {
                for (Index v = 0, at = i; v < vectors_a_wire && at < job.columns; ++v, at += lanes)
                    store_median(wires[job.results[r]].vectors[v],
                                 job.y + (row + r) * job.columns + at, job.columns - at);
            }
        }
    }
}

/// Batcher's odd-even merge, for any two lengths. The elements of each are `step` apart. The
/// compiler drops whatever no median depends on.
template <int a_count, int b_count, int step = 1>
INLINE void merge(const Ints* a, const Ints* b, Ints* merged) {
    if constexpr (a_count == 0 || b_count == 0) {
        UNROLL for (int i = 0; i < a_count + b_count; ++i) merged[i] =
            (a_count > 0 ? a : b)[i * step];
    } else if constexpr (a_count + b_count == 2) {
        merged[0] = lower(*a, *b);
        merged[1] = higher(*a, *b);
    } else {
        constexpr int odds = a_count / 2 + b_count / 2;
        constexpr int evens = a_count + b_count - odds;
        Ints even[evens];
        Ints odd[odds];
        merge<(a_count + 1) / 2, (b_count + 1) / 2, 2 * step>(a, b, even);
        merge<a_count / 2, b_count / 2, 2 * step>(a + (a_count > 1 ? step : 0),
                                                  b + (b_count > 1 ? step : 0), odd);
        merged[0] = even[0];
        constexpr int pairs = least(odds, evens - 1);
        UNROLL for (int i = 0; i < pairs; ++i) {
            merged[2 * i + 1] = lower(odd[i], even[i + 1]);
            merged[2 * i + 2] = higher(odd[i], even[i + 1]);
        }
        if constexpr (odds > pairs) merged[2 * pairs + 1] = odd[pairs];
        if constexpr (evens - 1 > pairs) merged[2 * pairs + 1] = even[pairs + 1];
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

/// Two windows, one below the other, share all rows but one.
template <int side>
NO_INLINE void median_of(const MedianRows& job) {
    constexpr int rank = side * side / 2;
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
                // The least, over the ways to take rank + 1 of the two, of the largest taken.
                Ints median = common[rank];
                UNROLL for (int j = 0; j < side; ++j) median =
                    lower(median, higher(own[j], common[rank - 1 - j]));
                if (second == 0 || both)
                    store_median(median, to + second * columns + i, columns - i);
            }
        }
    }
}

inline void median_of_squares(const MedianRows& job, Index side) {
    (side == 3 ? median_of<3> : side == 5 ? median_of<5> : median_of<7>)(job);
}

}  // namespace
}  // namespace espalier::simd
