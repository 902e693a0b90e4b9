// The element-wise functions, and the end of a convolution that applies one.
#pragma once

#include "kernels_cpu/simd/vector.h"

namespace espalier::simd {
namespace {

INLINE Floats limited(Floats x, float low, float high) {
    return at_most(splat(high), at_least(splat(low), x));
}

INLINE Floats magnitude(Floats x) {
    return __builtin_bit_cast(Floats, __builtin_bit_cast(Ints, x) & 0x7FFFFFFF);
}

/// A float from 2^23 to 2^24 has no fraction, so adding this rounds to the nearest, ties to even.
inline constexpr float rounder = 0x1.8p23F;

template <class... Rest>
INLINE Floats polynomial(Floats x, float constant, Rest... higher) {
    if constexpr (sizeof...(Rest) == 0) {
        return splat(constant);
    } else {
        return multiply_add(x, polynomial(x, higher...), splat(constant));
    }
}

/// 2^n e^r, where n is whole and r is within ln(2) / 2 of zero. Taylor's series is then good to
/// 1e-7. The power is applied in two halves, since 2^128 is no float.
INLINE Floats exponential(Floats x) {
    x = limited(x, -104, 89);
    const Floats shifted = multiply_add(1.44269504F, x, splat(rounder));
    const Floats n = shifted - rounder;
    const Floats r = multiply_add(2.12194440e-4F, n, multiply_add(-0.693359375F, n, x));
    const Ints power = (__builtin_bit_cast(Ints, shifted) & 0x7FFFFF) - 0x400000;
    const auto two_to = [](Ints e) { return __builtin_bit_cast(Floats, ((e + 127) & 255) << 23); };
    return polynomial(r, 1.0F, 1.0F, 0.5F, 1.0F / 6, 1.0F / 24, 1.0F / 120, 1.0F / 720) *
           two_to(power >> 1) * two_to(power - (power >> 1));
}

INLINE Floats logistic(Floats x) {
    return 1.0F / (1.0F + exponential(-x));
}

INLINE Floats hyperbolic_tangent(Floats x) {
    const Floats near_zero = x * polynomial(x * x, 1.0F, -1.0F / 3, 2.0F / 15, -17.0F / 315);
    return magnitude(x) < 0.2F ? near_zero : 2.0F * logistic(x + x) - 1.0F;
}

/// The chance that a standard normal value is below x: formula 7.1.26 of Abramowitz and Stegun.
INLINE Floats normal_share(Floats x) {
    const Floats t = 1.0F / (1.0F + 0.2316419F * magnitude(x));
    const Floats tail =
        t * polynomial(t, 0.127414796F, -0.142248368F, 0.710706871F, -0.726576014F, 0.530702715F) *
        exponential(-0.5F * x * x);
    return x < 0 ? tail : 1.0F - tail;
}

/// tanh(log(1 + exp(x))), which is 1 in floats from x = 10 on.
INLINE Floats mish_gate(Floats x) {
    const Floats power = exponential(at_most(splat(20), x));
    const Floats n = power * (power + 2.0F);
    return n / (n + 2.0F);
}

/// Those that networks seldom have are left to the C library.
inline float rare_function(shared::Function f, float a, float b) {
    switch (f.kind) {
        case shared::SQRT:
            return __builtin_sqrtf(a);
        case shared::ERF:
            return __builtin_erff(a);
        case shared::SOFTPLUS:
            return (a < 0 ? 0 : a) + __builtin_log1pf(__builtin_expf(-__builtin_fabsf(a)));
        case shared::ELU:
            return a < 0 ? f.alpha * __builtin_expm1f(a) : a;
        case shared::LOG:
            return __builtin_logf(a);
        case shared::SIN:
            return __builtin_sinf(a);
        case shared::COS:
            return __builtin_cosf(a);
        default:
            return b == 2 ? a * a : __builtin_powf(a, b);
    }
}

INLINE void map_vectors(const auto& function, float* y, Index count, const auto*... inputs) {
    Index i = 0;
    NO_UNROLL for (; i + lanes <= count; i += lanes) store(function(load(inputs + i)...), y + i);
    if (i < count)
        store_up_to(function(load_between(inputs + i, 0, count - i)...), y + i, count - i);
}

NO_INLINE void map(shared::Function f, const float* a, const float* b, const float* c, float* y,
                   Index count) {
    const float alpha = f.alpha;
    const float beta = f.beta;
#define OF_ONE(kind, value) \
    case shared::kind:      \
        return map_vectors([=](Floats x) { return value; }, y, count, a)
#define OF_TWO(kind, value) \
    case shared::kind:      \
        return map_vectors([](Floats x, Floats z) { return value; }, y, count, a, b)
    switch (f.kind) {
        OF_ONE(LEAKY_RELU, x < 0 ? alpha * x : x);
        OF_ONE(CLIP, limited(x, alpha, beta));
        OF_ONE(SIGMOID, logistic(x));
        OF_ONE(HARD_SIGMOID, limited(alpha * x + beta, 0, 1));
        OF_ONE(HARD_SWISH, x * limited(x * (1.0F / 6) + 0.5F, 0, 1));
        OF_ONE(TANH, hyperbolic_tangent(x));
        OF_ONE(EXP, exponential(x));
        OF_ONE(QUANTIZE, alpha * (limited(x / alpha, beta, beta + 255) + rounder - rounder));
        OF_ONE(GELU, x * normal_share(x));
        OF_ONE(MISH, x * mish_gate(x));
        OF_ONE(ABS, magnitude(x));
        OF_ONE(COPY, x);
        OF_ONE(SCALE, alpha * x);
        OF_ONE(SILU, x / (1.0F + exponential(-x)));
        OF_TWO(ADD, x + z);
        OF_TWO(SUB, x - z);
        OF_TWO(MUL, x * z);
        OF_TWO(DIV, x / z);
        OF_TWO(MIN, is_nan(x) ? x : at_most(x, z));
        OF_TWO(MAX, larger(x, z));
        OF_TWO(PRELU, x < 0 ? x * z : x);
        OF_TWO(EQUAL, x == z ? splat(1) : splat(0));
        case shared::CONSTANT:
            return map_vectors([=] { return splat(alpha); }, y, count);
        case shared::MULTIPLY_ADD:
            return map_vectors([](Floats x, Floats z, Floats w) { return multiply_add(x, z, w); },
                               y, count, a, b, c);
        default:
            for (Index i = 0; i < count; ++i)
                y[i] = rare_function(f, a[i], b != nullptr ? b[i] : 0);
    }
#undef OF_ONE
#undef OF_TWO
}

NO_INLINE void scale_shift(const float* x, float scale, float shift, float low, float* y,
                           Index count) {
    map_vectors(
        [=](Floats a) { return at_least(splat(low), multiply_add(scale, a, splat(shift))); }, y,
        count, x);
}

inline void add_scaled(const float* x, float scale, float* y, Index count) {
    map_vectors([=](Floats a, Floats sum) { return multiply_add(scale, a, sum); }, y, count, x,
                static_cast<const float*>(y));
}

/// The part of a `Finish` that is done as a sum is stored. It is a copy, so that it can stay in
/// registers.
struct Storer {
    INLINE Storer(const Finish& finish, float* to)
        : low(splat(finish.low)), high(splat(finish.high)), residual(finish.residual), y(to) {}

    INLINE void operator()(Floats sum, Index at, Index count) const {
        if (residual != nullptr) sum += load_up_to(residual + at, count);
        store_up_to(at_most(high, at_least(low, sum)), y + at, count);
    }

    Floats low, high;
    const float* residual;
    float* y;
};

INLINE float bias_of(const Finish& finish, Index channel) {
    return finish.bias != nullptr ? finish.bias[channel] : 0;
}

/// The rest of it, in place, on `rows` runs of one channel.
INLINE void activate(const Finish& finish, Index channel, float* y, Index count, Index rows = 1,
                     Index pitch = 0) {
    if (finish.function.kind == shared::COPY) return;
    const shared::Function function =
        finish.slopes != nullptr ? shared::Function{shared::LEAKY_RELU, finish.slopes[channel], 0}
                                 : finish.function;
    if (count == pitch) {
        count *= rows;
        rows = 1;
    }
    for (; rows > 0; --rows, y += pitch) {
        map(function, y, nullptr, nullptr, y, count);
        if (finish.relu) scale_shift(y, 1, 0, 0, y, count);
    }
}

}  // namespace
}  // namespace espalier::simd
