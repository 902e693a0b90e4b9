// Networks of min and max on vectors of keys, and the loop that runs a program of them.
#pragma once

#include "kernels_cpu/simd/vector.h"

namespace espalier::simd {
namespace {

template <class Keys>
INLINE Keys lower(Keys a, Keys b) {
    return a < b ? a : b;
}
template <class Keys>
INLINE Keys higher(Keys a, Keys b) {
    return a > b ? a : b;
}

/// Batcher's odd-even merge, for any two lengths. The elements of each are `step` apart. The
/// compiler drops whatever no median depends on.
template <int a_count, int b_count, int step = 1, class Keys>
INLINE void merge(const Keys* a, const Keys* b, Keys* merged) {
    if constexpr (a_count == 0 || b_count == 0) {
        UNROLL for (int i = 0; i < a_count + b_count; ++i) merged[i] =
            (a_count > 0 ? a : b)[i * step];
    } else if constexpr (a_count + b_count == 2) {
        merged[0] = lower(*a, *b);
        merged[1] = higher(*a, *b);
    } else {
        constexpr int odds = a_count / 2 + b_count / 2;
        constexpr int evens = a_count + b_count - odds;
        Keys even[evens];
        Keys odd[odds];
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

template <int count, class Keys>
INLINE void sort_taps(const std::int32_t* keys, const std::int32_t* offsets, Keys* sorted) {
    if constexpr (count == 1) {
        sorted[0] = load<Keys>(keys + *offsets);
    } else {
        constexpr int first = count / 2;
        Keys halves[count];
        sort_taps<first>(keys, offsets, halves);
        sort_taps<count - first>(keys, offsets + first, halves + first);
        merge<first, count - first>(halves, halves + first, sorted);
    }
}

// The steps of a program. Each returns where the next begins. Stores set the pace, so a step keeps
// whole lists in registers.

template <class Keys, int a_count, int b_count>
INLINE const std::int32_t* merge_wires(const std::int32_t* places, std::int32_t* wires,
                                       Index vectors) {
    constexpr int count = a_count + b_count;
    std::int32_t known[2 * count];
    if constexpr (count <= 4) __builtin_memcpy(known, places, sizeof(known));
    const std::int32_t* at = count <= 4 ? known : places;
    NO_UNROLL for (Index v = 0; v < vectors; ++v, wires += lanes) {
        Keys lists[count], merged[count];
        UNROLL for (int i = 0; i < count; ++i) lists[i] = load<Keys>(wires + at[i]);
        merge<a_count, b_count>(lists, lists + a_count, merged);
        UNROLL for (int i = 0; i < count; ++i) store(merged[i], wires + at[count + i]);
    }
    return places + 2 * count;
}

template <class Keys, int count>
INLINE const std::int32_t* sort_to_wires(const std::int32_t* places, const std::int32_t* keys,
                                         std::int32_t* wires, Index vectors) {
    NO_UNROLL for (Index v = 0; v < vectors; ++v, wires += lanes, keys += lanes) {
        Keys sorted[count];
        sort_taps<count>(keys, places, sorted);
        UNROLL for (int i = 0; i < count; ++i) store(sorted[i], wires + places[count + i]);
    }
    return places + 2 * count;
}

template <class Keys>
INLINE const std::int32_t* select_among(Index pairs, const std::int32_t* places,
                                        std::int32_t* wires) {
    Keys found[vectors_a_wire];
    UNROLL for (Keys& each : found) each = load<Keys>(wires);
    NO_UNROLL for (Index i = 0; i < pairs; ++i) {
        UNROLL for (int v = 0; v < vectors_a_wire; ++v) found[v] =
            lower(found[v], higher(load<Keys>(wires + places[i] + v * lanes),
                                   load<Keys>(wires + places[pairs + i] + v * lanes)));
    }
    UNROLL for (int v = 0; v < vectors_a_wire; ++v)
        store(found[v], wires + places[2 * pairs] + v * lanes);
    return places + 2 * pairs + 1;
}

template <class Keys>
NO_INLINE void run_program(const std::int32_t* next, const std::int32_t* end,
                           const std::int32_t* keys, std::int32_t* wires, Index vectors) {
    while (next < end) {
        const std::int32_t code = *next++;
        if (code == 0) {
            next = merge_wires<Keys, 1, 1>(next, wires, vectors);
        } else if (code >= first_select) {
            next = select_among<Keys>(code - first_select + 1, next, wires);
        } else {
            with_constant<first_select - 1>(code, [&](auto known) {
                if constexpr (known.value >= first_sort) {
                    next = sort_to_wires<Keys, known.value - first_sort + 1>(next, keys, wires,
                                                                             vectors);
                } else {
                    next = merge_wires<Keys, merge_lengths[known.value][0],
                                       merge_lengths[known.value][1]>(next, wires, vectors);
                }
            });
        }
    }
}

/// An `Order` has the type of its `Keys`, the bits of the `largest`, and a way to `put` a median.
template <class Order>
void run_steps(const MedianRows& job) {
    using Keys = typename Order::Keys;
    UNROLL for (int v = 0; v < vectors_a_wire; ++v)
        store(Ints{} + Order::largest, job.wires + v * lanes);
    const std::int32_t* keys = job.keys;
    for (Index row = 0; row < job.rows; row += job.tile, keys += job.tile_pitch) {
        for (Index i = 0; i < job.columns; i += vectors_a_wire * lanes) {
            const Index count = least(vectors_a_wire * lanes, job.columns - i);
            run_program<Keys>(job.program, job.program + job.program_length, keys + i, job.wires,
                              parts(count, lanes));
            for (Index r = 0; r < least(job.tile, job.rows - row); ++r) {
                for (Index at = i; at < i + count; at += lanes)
                    Order::put(load<Keys>(job.wires + job.results[r] + at - i),
                               job.y + (row + r) * job.columns + at, job.columns - at);
            }
        }
    }
}

}  // namespace
}  // namespace espalier::simd
