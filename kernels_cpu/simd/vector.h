// The vector layer: the compiler's own vectors, and the few things that differ between instruction
// sets. All that it declares is local to the file that includes it.
#pragma once

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(__ARM_NEON)
#include <arm_neon.h>
#endif

#include <utility>

#include "kernels_cpu/simd/kernels.h"

#define INLINE inline __attribute__((always_inline))
#define NO_INLINE inline __attribute__((noinline))
#define UNROLL _Pragma("GCC unroll 64")
#define NO_UNROLL _Pragma("GCC unroll 1")

// For the ends of rows. The plain set is seldom run, and had better be small.
#if defined(__AVX2__) || defined(__ARM_NEON)
#define AT_ENDS INLINE
#else
#define AT_ENDS NO_INLINE
#endif

namespace espalier::simd {
namespace {

#if defined(__AVX512F__)
inline constexpr int lanes = 16;
#elif defined(__AVX2__)
inline constexpr int lanes = 8;
#else
inline constexpr int lanes = 4;
#endif

#if defined(__AVX512F__) || defined(__aarch64__)
inline constexpr int registers = 32;
#else
inline constexpr int registers = 16;
#endif

/// Whether a multiply-add can take one lane of a register, which spares a load for each weight.
#if defined(__ARM_NEON)
inline constexpr bool multiplies_by_lane = true;
#else
inline constexpr bool multiplies_by_lane = false;
#endif

using Floats = float __attribute__((vector_size(4 * lanes), may_alias));
using Ints = std::int32_t __attribute__((vector_size(4 * lanes), may_alias));
using LaneNumbers = std::make_integer_sequence<int, lanes>;

inline constexpr float infinity = __builtin_inff();

INLINE constexpr Index least(Index a, Index b) {
    return a < b ? a : b;
}
INLINE constexpr Index most(Index a, Index b) {
    return a > b ? a : b;
}
INLINE constexpr Index parts(Index count, Index each) {
    return (count + each - 1) / each;
}

template <int... lane>
INLINE Floats splat(float value, std::integer_sequence<int, lane...>) {
    return Floats{(static_cast<void>(lane), value)...};
}
INLINE Floats splat(float value) {
    return splat(value, LaneNumbers{});
}

template <int... lane>
INLINE Ints lane_numbers(std::integer_sequence<int, lane...>) {
    return Ints{lane...};
}
INLINE Ints lane_numbers() {
    return lane_numbers(LaneNumbers{});
}

INLINE Ints bits_of(Floats vector) {
    return __builtin_bit_cast(Ints, vector);
}

template <class Vector = Floats>
INLINE Vector load(const void* from) {
    Vector vector;
    __builtin_memcpy(&vector, from, sizeof(vector));
    return vector;
}

INLINE void store(auto vector, void* to) {
    __builtin_memcpy(to, &vector, sizeof(vector));
}

/// Lanes [first, end) of the vector at `from`, and zeros. It touches no other memory.
AT_ENDS Floats load_between(const float* from, Index first, Index end) {
#if defined(__AVX512F__)
    return _mm512_maskz_loadu_ps((1U << end) - (1U << first), from);
#elif defined(__AVX2__)
    const Ints lane = lane_numbers();
    const Ints wanted = (lane >= static_cast<int>(first)) & (lane < static_cast<int>(end));
    return _mm256_maskload_ps(from, __builtin_bit_cast(__m256i, wanted));
#else
    Floats vector{};
    UNROLL for (int i = 0; i < lanes; ++i) {
        if (i >= first && i < end) vector[i] = from[i];
    }
    return vector;
#endif
}

/// The lanes of a vector that lie within a row of `length`, if its first is at `place`.
struct InRow {
    InRow() = default;
    INLINE InRow(Index place, Index length)
        : first(least(most(-place, 0), lanes)), end(least(most(length - place, 0), lanes)) {
#if defined(__AVX512F__)
        mask = (1U << end) - (1U << first);
#else
        mask =
            (lane_numbers() >= static_cast<int>(first)) & (lane_numbers() < static_cast<int>(end));
#endif
    }

    /// The others are zeros. If it is `safe` to, it may read them.
    INLINE Floats operator()(const float* from, [[maybe_unused]] bool safe) const {
#if defined(__AVX512F__)
        return _mm512_maskz_loadu_ps(mask, from);
#elif defined(__AVX2__)
        return _mm256_maskload_ps(from, __builtin_bit_cast(__m256i, mask));
#else
        return safe ? __builtin_bit_cast(Floats, load<Ints>(from) & mask)
                    : load_between(from, first, end);
#endif
    }

    Index first = 0, end = 0;
#if defined(__AVX512F__)
    __mmask16 mask = 0;
#else
    Ints mask = {};
#endif
};

/// For any `count`, even a negative one.
INLINE Floats load_up_to(const float* from, Index count) {
    return count >= lanes ? load(from) : load_between(from, 0, most(count, 0));
}

AT_ENDS void store_part(Floats vector, float* to, Index count) {
#if defined(__AVX512F__)
    _mm512_mask_storeu_ps(to, (1U << count) - 1, vector);
#else
    // AVX2's masked store takes some forty cycles on AMD's cores.
    float held[lanes];
    store(vector, held);
    Index done = 0;
    UNROLL for (int run = lanes / 2; run > 0; run /= 2) {
        if ((count & run) == 0) continue;
        __builtin_memcpy(to + done, held + done, run * sizeof(float));
        done += run;
    }
#endif
}

/// For a `count` of 1 or more.
INLINE void store_up_to(Floats vector, float* to, Index count) {
    count >= lanes ? store(vector, to) : store_part(vector, to, count);
}

/// a * b + c. The compiler is told not to fuse others, so a sum has the same bits wherever it is
/// inlined.
INLINE Floats multiply_add(Floats a, Floats b, Floats c) {
#if defined(__AVX512F__)
    return _mm512_fmadd_ps(a, b, c);
#elif defined(__AVX2__)
    return _mm256_fmadd_ps(a, b, c);
#elif defined(__aarch64__)
    return vfmaq_f32(c, a, b);
#elif defined(__ARM_NEON)
    return vmlaq_f32(c, a, b);
#else
    return a * b + c;
#endif
}
INLINE Floats multiply_add(float a, Floats b, Floats c) {
    return multiply_add(splat(a), b, c);
}

// A NaN in `x` stays.
INLINE Floats at_least(Floats low, Floats x) {
#if defined(__ARM_NEON)
    return vmaxq_f32(low, x);
#else
    return low > x ? low : x;
#endif
}
INLINE Floats at_most(Floats high, Floats x) {
#if defined(__ARM_NEON)
    return vminq_f32(high, x);
#else
    return high < x ? high : x;
#endif
}

INLINE Ints is_nan(Floats x) {
    return x != x;  // NOLINT(misc-redundant-expression)
}

/// NaN wins.
INLINE Floats larger(Floats a, Floats b) {
    return is_nan(a) ? a : at_least(a, b);
}

/// Lane i is lane `Pick::of(i)` of the two together.
template <class Pick, int... lane>
INLINE Floats shuffled(Floats a, Floats b, std::integer_sequence<int, lane...>) {
#if defined(__clang__)
    return __builtin_shufflevector(a, b, Pick::of(lane)...);
#else
    return __builtin_shuffle(a, b, Ints{Pick::of(lane)...});
#endif
}

template <int first>
struct EveryOther {
    static constexpr int of(int lane) { return 2 * lane + first; }
};
template <int first>
INLINE Floats every_other(Floats a, Floats b) {
    return shuffled<EveryOther<first>>(a, b, LaneNumbers{});
}

/// Within each run of `span` lanes: the first or second `half` of both, in turns of `piece` lanes.
template <int half, int piece, int span>
struct InTurns {
    static constexpr int of(int lane) {
        const int turn = lane % span / piece;
        return turn % 2 * lanes + lane / span * span + half * span / 2 + turn / 2 * piece +
               lane % piece;
    }
};
template <int half, int piece = 1, int span = lanes>
INLINE Floats in_turns(Floats a, Floats b) {
    return shuffled<InTurns<half, piece, span>>(a, b, LaneNumbers{});
}

/// Transposes each set of `span / piece` rows that are `piece` apart, as squares of such pieces.
template <int piece, int span>
INLINE void transpose_pieces(Floats (&rows)[lanes]) {
    constexpr int size = span / piece;
    UNROLL for (int set = 0; set < lanes / size; ++set) {
        Floats* first = rows + set / piece * span + set % piece;
        UNROLL for (int round = 1; round < size; round *= 2) {
            Floats old[size];
            UNROLL for (int i = 0; i < size; ++i) old[i] = first[i * piece];
            UNROLL for (int i = 0; i < size / 2; ++i) {
                first[2 * i * piece] = in_turns<0, piece, span>(old[i], old[i + size / 2]);
                first[(2 * i + 1) * piece] = in_turns<1, piece, span>(old[i], old[i + size / 2]);
            }
        }
    }
}

/// Shuffles are cheapest within four lanes, and among whole fours.
INLINE void transpose(Floats (&rows)[lanes]) {
    transpose_pieces<1, 4>(rows);
    if constexpr (lanes > 4) transpose_pieces<4, lanes>(rows);
}

INLINE float total(Floats vector) {
    UNROLL for (int round = 1; round < lanes; round *= 2) vector =
        every_other<0>(vector, vector) + every_other<1>(vector, vector);
    return vector[0];
}

/// `count` elements that are `step` apart, or as many as fit, and zeros.
INLINE Floats load_spaced(const float* from, Index step, Index count) {
    if (step == 1) return load_up_to(from, count);
    if (step == 2) {
        const Index span = 2 * count - 1;
        return every_other<0>(load_up_to(from, span), load_up_to(from + lanes, span - lanes));
    }
    float held[lanes] = {};
    NO_UNROLL for (Index i = 0; i < least(count, lanes); ++i) held[i] = from[i * step];
    return load(held);
}

/// In whole vectors, so it may overhang.
INLINE void fill(float value, float* to, Index count) {
    NO_UNROLL for (Index i = 0; i < count; i += lanes) store(splat(value), to + i);
}

/// Calls `visit(std::integral_constant)` for `value`, which is from 1 to `limit`.
template <int limit>
INLINE void with_constant(Index value, const auto& visit) {
    if constexpr (limit > 1) {
        if (value < limit) return with_constant<limit - 1>(value, visit);
    }
    visit(std::integral_constant<int, limit>{});
}

}  // namespace
}  // namespace espalier::simd
