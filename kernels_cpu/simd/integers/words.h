// The vector layer's part for words of four bytes.
#pragma once

#include "kernels_cpu/simd/integers/kernels.h"
#include "kernels_cpu/simd/vector.h"

namespace espalier::simd {
namespace {

using Words = std::uint32_t __attribute__((vector_size(4 * lanes), may_alias));
using Bytes = std::uint8_t __attribute__((vector_size(4 * lanes), may_alias));

template <class To>
INLINE To as(auto vector) {
    return __builtin_bit_cast(To, vector);
}

#if defined(__AVX512VNNI__) || defined(__AVXVNNI__) || defined(__ARM_FEATURE_DOTPROD)
inline constexpr bool has_dot_product = true;
inline constexpr int pair_limit = 256;
#elif defined(__AVX2__)
inline constexpr bool has_dot_product = false;
inline constexpr int pair_limit = 128;
#else
inline constexpr bool has_dot_product = false;
inline constexpr int pair_limit = 255;
#endif

/// ARM multiplies signed bytes only. Flipping these bits takes 128 from each.
#if defined(__ARM_NEON)
inline constexpr std::int32_t sign_flip = static_cast<std::int32_t>(0x80808080);
#else
inline constexpr std::int32_t sign_flip = 0;
#endif

/// In each word, `sum` and the four products of the weights with the bytes of `x`, which have had
/// the `sign_flip`.
INLINE Floats add_products(Floats weights, Floats x, Floats sum) {
    // Round its own function for these, GCC copies every sum to another register and back.
#if defined(__AVX512VNNI__)
    asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(x), "v"(weights));
    return sum;
#elif defined(__AVXVNNI__)
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(x), "x"(weights));
    return sum;
#elif defined(__AVX512F__)
    const __m512i pairs = _mm512_maddubs_epi16(as<__m512i>(x), as<__m512i>(weights));
    asm("vpaddd %1, %0, %0" : "+v"(sum) : "v"(_mm512_madd_epi16(pairs, _mm512_set1_epi16(1))));
    return sum;
#elif defined(__AVX2__)
    const __m256i pairs = _mm256_maddubs_epi16(as<__m256i>(x), as<__m256i>(weights));
    asm("vpaddd %1, %0, %0" : "+x"(sum) : "x"(_mm256_madd_epi16(pairs, _mm256_set1_epi16(1))));
    return sum;
#elif defined(__ARM_FEATURE_DOTPROD)
    return as<Floats>(vdotq_s32(as<int32x4_t>(sum), as<int8x16_t>(x), as<int8x16_t>(weights)));
#elif defined(__ARM_NEON)
    const auto bytes = as<int8x16_t>(x);
    const auto factors = as<int8x16_t>(weights);
    const int16x8_t low = vmull_s8(vget_low_s8(bytes), vget_low_s8(factors));
#if defined(__aarch64__)
    const int16x8_t pairs = vpaddq_s16(low, vmull_high_s8(bytes, factors));
#else
    const int16x8_t high = vmull_s8(vget_high_s8(bytes), vget_low_s8(factors));
    const int16x8_t pairs = vcombine_s16(vpadd_s16(vget_low_s16(low), vget_high_s16(low)),
                                         vpadd_s16(vget_low_s16(high), vget_high_s16(high)));
#endif
    return as<Floats>(vpadalq_s16(as<int32x4_t>(sum), pairs));
#else
    // One product fits 16 bits, in which any processor with vectors can multiply.
    using Halves = std::int16_t __attribute__((vector_size(4 * lanes)));
    const auto even = as<Halves>(as<Words>(x) & 0x00FF00FF) *
                      (as<Halves>(as<Words>(weights) << 8 & 0xFF00FF00) >> 8);
    const auto odd = as<Halves>(as<Words>(x) >> 8 & 0x00FF00FF) * (as<Halves>(weights) >> 8);
    const auto both = [](Halves halves) {
        return as<Words>((as<Ints>(as<Words>(halves) << 16) >> 16) + (as<Ints>(halves) >> 16));
    };
    return as<Floats>(as<Words>(sum) + both(even) + both(odd));
#endif
}

/// The bytes of `a` where `mask` has bits, and else those of `b`.
template <std::uint32_t mask>
INLINE Words merged(Words a, Words b) {
#if defined(__AVX512F__)
    return as<Words>(
        _mm512_ternarylogic_epi32(as<__m512i>(a), as<__m512i>(b), _mm512_set1_epi32(mask), 0xE4));
#elif defined(__AVX2__)
    if constexpr (mask == 0xFFFF)
        return as<Words>(_mm256_blend_epi16(as<__m256i>(a), as<__m256i>(b), 0xAA));
    return as<Words>(_mm256_blendv_epi8(as<__m256i>(b), as<__m256i>(a), _mm256_set1_epi32(mask)));
#else
    return (a & mask) | (b & ~mask);
#endif
}

INLINE Floats floats_of(auto integers) {
    return __builtin_convertvector(as<Ints>(integers), Floats);
}

INLINE Floats level_in(Floats word, int channel, std::int32_t zero_point) {
    return floats_of(as<Ints>(as<Words>(word) >> 8 * channel & 0xFF) - zero_point);
}

/// Each of a table's 256 bytes.
INLINE Bytes looked_up(const std::uint8_t* table, Bytes places) {
#if defined(__AVX2__)
    // A shuffle looks up 16, and gives 0 where the top bit is set.
    Bytes found = {};
    UNROLL for (int first = 0; first < 256; first += 16, places -= 16) {
        const __m128i part = load<__m128i>(table + first);
#if defined(__AVX512F__)
        found |= as<Bytes>(
            _mm512_shuffle_epi8(_mm512_maskz_broadcast_i32x4(0xFFFF, part),
                                _mm512_adds_epu8(as<__m512i>(places), _mm512_set1_epi8(0x70))));
#else
        found |= as<Bytes>(
            _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(part),
                                _mm256_adds_epu8(as<__m256i>(places), _mm256_set1_epi8(0x70))));
#endif
    }
    return found;
#elif defined(__aarch64__)
    uint8x16_t found = {};
    UNROLL for (int first = 0; first < 256; first += 64, places -= 64) found =
        vqtbx4q_u8(found, vld1q_u8_x4(table + first), as<uint8x16_t>(places));
    return as<Bytes>(found);
#else
    std::uint8_t bytes[sizeof(Bytes)];
    store(places, bytes);
    for (std::uint8_t& byte : bytes) byte = table[byte];
    return load<Bytes>(bytes);
#endif
}

}  // namespace
}  // namespace espalier::simd
