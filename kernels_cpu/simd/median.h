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

INLINE Ints lower(Ints a, Ints b) {
    return a < b ? a : b;
}
INLINE Ints higher(Ints a, Ints b) {
    return a > b ? a : b;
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

template <int count>
INLINE void sort_taps(const std::int32_t* keys, const std::int32_t* offsets, Ints* sorted) {
    if constexpr (count == 1) {
        sorted[0] = load<Ints>(keys + *offsets);
    } else {
        constexpr int first = count / 2;
        Ints halves[count];
        sort_taps<first>(keys, offsets, halves);
        sort_taps<count - first>(keys, offsets + first, halves + first);
        merge<first, count - first>(halves, halves + first, sorted);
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

// The steps of a program. Each returns where the next begins. Stores set the pace, so a step keeps
// whole lists in registers.

template <int a_count, int b_count>
INLINE const std::int32_t* merge_wires(const std::int32_t* places, std::int32_t* wires,
                                       Index vectors) {
    constexpr int count = a_count + b_count;
    std::int32_t known[2 * count];
    if constexpr (count <= 4) __builtin_memcpy(known, places, sizeof(known));
    const std::int32_t* at = count <= 4 ? known : places;
    NO_UNROLL for (Index v = 0; v < vectors; ++v, wires += lanes) {
        Ints lists[count], merged[count];
        UNROLL for (int i = 0; i < count; ++i) lists[i] = load<Ints>(wires + at[i]);
        merge<a_count, b_count>(lists, lists + a_count, merged);
        UNROLL for (int i = 0; i < count; ++i) store(merged[i], wires + at[count + i]);
    }
    return places + 2 * count;
}

template <int count>
INLINE const std::int32_t* sort_to_wires(const std::int32_t* places, const std::int32_t* keys,
                                         std::int32_t* wires, Index vectors) {
    NO_UNROLL for (Index v = 0; v < vectors; ++v, wires += lanes, keys += lanes) {
        Ints sorted[count];
        sort_taps<count>(keys, places, sorted);
        UNROLL for (int i = 0; i < count; ++i) store(sorted[i], wires + places[count + i]);
    }
    return places + 2 * count;
}

INLINE const std::int32_t* select_among(Index pairs, const std::int32_t* places,
                                        std::int32_t* wires) {
    Ints found[vectors_a_wire];
    UNROLL for (Ints& each : found) each = load<Ints>(wires);
    NO_UNROLL for (Index i = 0; i < pairs; ++i) {
        UNROLL for (int v = 0; v < vectors_a_wire; ++v) found[v] =
            lower(found[v], higher(load<Ints>(wires + places[i] + v * lanes),
                                   load<Ints>(wires + places[pairs + i] + v * lanes)));
    }
    UNROLL for (int v = 0; v < vectors_a_wire; ++v)
        store(found[v], wires + places[2 * pairs] + v * lanes);
    return places + 2 * pairs + 1;
}

NO_INLINE void run_program(const std::int32_t* next, const std::int32_t* end,
                           const std::int32_t* keys, std::int32_t* wires, Index vectors) {
    while (next < end) {
        const std::int32_t code = *next++;
        if (code == 0) {
            next = merge_wires<1, 1>(next, wires, vectors);
        } else if (code >= first_select) {
            next = select_among(code - first_select + 1, next, wires);
        } else {
            with_constant<first_select - 1>(code, [&](auto known) {
                if constexpr (known.value >= first_sort) {
                    next = sort_to_wires<known.value - first_sort + 1>(next, keys, wires, vectors);
                } else {
                    next =
                        merge_wires<merge_lengths[known.value][0], merge_lengths[known.value][1]>(
                            next, wires, vectors);
                }
            });
        }
    }
}

inline void run_steps(const MedianRows& job) {
    UNROLL for (int v = 0; v < vectors_a_wire; ++v)
        store(Ints{} + 0x7FFFFFFF, job.wires + v * lanes);
    const std::int32_t* keys = job.keys;
    for (Index row = 0; row < job.rows; row += job.tile, keys += job.tile_pitch) {
        for (Index i = 0; i < job.columns; i += vectors_a_wire * lanes) {
            const Index count = least(vectors_a_wire * lanes, job.columns - i);
            run_program(job.program, job.program + job.program_length, keys + i, job.wires,
                        parts(count, lanes));
            for (Index r = 0; r < least(job.tile, job.rows - row); ++r) {
                for (Index at = i; at < i + count; at += lanes)
                    store_median(load<Ints>(job.wires + job.results[r] + at - i),
                                 job.y + (row + r) * job.columns + at, job.columns - at);
            }
        }
    }
}

inline void median_by_steps(const MedianRows& job) {
    (job.results != nullptr     ? run_steps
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
