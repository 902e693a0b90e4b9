// Sums, maxima, softmax and norms along one axis, and products of matrices.
#pragma once

#include "kernels_cpu/simd/functions.h"

namespace espalier::simd {
namespace {

INLINE Floats load_across(const LineBundle& lines, Index k) {
    return load_spaced(lines.x + k * lines.step, lines.line_step, lines.count);
}

/// The sum of `term(i)` over the vectors of a run. It goes by stretches, so that a long run loses
/// little to rounding.
INLINE float sum_of_run(Index count, const auto& term) {
    constexpr Index stretch = 64 * lanes;
    Floats whole = {};
    for (Index first = 0; first < count; first += stretch) {
        Floats part = {};
        const Index end = least(first + stretch, count);
        NO_UNROLL for (Index i = first; i < end; i += lanes) part += term(i);
        whole += part;
    }
    return total(whole);
}

INLINE float sum_of_values(const float* x, Index count) {
    return sum_of_run(count, [&](Index i) { return load_up_to(x + i, count - i); });
}

inline void line_sums(const LineBundle& lines, float factor, float* sums) {
    if (lines.step == 1) {
        for (Index i = 0; i < lines.count; ++i)
            sums[i] = factor * sum_of_values(lines.x + i * lines.line_step, lines.length);
        return;
    }
    Floats sum = {};
    for (Index k = 0; k < lines.length; ++k) sum += load_across(lines, k);
    store_up_to(sum * factor, sums, lines.count);
}

/// Either result may be null. NaN is the largest value.
inline void line_maxima(const LineBundle& lines, bool last, float* maxima, float* places) {
    Floats best = splat(-infinity);
    Floats place = splat(static_cast<float>(last ? lines.length - 1 : 0));
    for (Index seen = 0; seen < lines.length; ++seen) {
        const Index k = last ? lines.length - 1 - seen : seen;
        const Floats value = load_across(lines, k);
        const Ints better = ~(is_nan(best) | (value <= best));
        place = better ? splat(static_cast<float>(k)) : place;
        best = better ? value : best;
    }
    if (maxima != nullptr) store_up_to(best, maxima, lines.count);
    if (places != nullptr) store_up_to(place, places, lines.count);
}

/// `y` lies as the lines do.
inline void softmax(const LineBundle& lines, bool log, float* y) {
    Floats largest = splat(-infinity);
    for (Index k = 0; k < lines.length; ++k) largest = at_least(load_across(lines, k), largest);
    Floats divisor = {};
    for (Index k = 0; k < lines.length; ++k)
        divisor += exponential(load_across(lines, k) - largest);
    for (Index i = 0; log && i < lines.count; ++i) divisor[i] = __builtin_logf(divisor[i]);
    for (Index k = 0; k < lines.length; ++k, y += lines.step) {
        const Floats value = load_across(lines, k) - largest;
        const Floats share = log ? value - divisor : exponential(value) / divisor;
        if (lines.line_step == 1) {
            store_up_to(share, y, lines.count);
        } else {
            for (Index i = 0; i < lines.count; ++i) y[i * lines.line_step] = share[i];
        }
    }
}

inline void standardize(const float* x, float epsilon, float* y, Index count) {
    const float mean = sum_of_values(x, count) / static_cast<float>(count);
    map_vectors([=](Floats value) { return value - mean; }, y, count, x);
    const float squares = sum_of_run(count, [&](Index i) {
        const Floats value = load_up_to(y + i, count - i);
        return value * value;
    });
    scale_shift(y, 1 / __builtin_sqrtf(squares / static_cast<float>(count) + epsilon), 0, -infinity,
                y, count);
}

inline void multiply(const Product& p) {
    constexpr int rows = 4;
    constexpr int width = 2;
    for (Index first = 0; first < p.rows; first += rows) {
        const float* a[rows];
        UNROLL for (int r = 0; r < rows; ++r) a[r] =
            p.a + least(first + r, p.rows - 1) * p.a_row_step;
        for (Index i = 0; i < p.columns; i += width * lanes) {
            Floats sums[rows][width] = {};
            NO_UNROLL for (Index k = 0; k < p.depth; ++k) {
                UNROLL for (int t = 0; t < width; ++t) {
                    const Index at = i + t * lanes;
                    const Floats b = load_up_to(p.b + k * p.b_row_step + at, p.columns - at);
                    UNROLL for (int r = 0; r < rows; ++r) sums[r][t] =
                        multiply_add(a[r][k * p.a_step], b, sums[r][t]);
                }
            }
            UNROLL for (int r = 0; r < rows; ++r) {
                UNROLL for (int t = 0; t < width; ++t) {
                    const Index at = i + t * lanes;
                    if (first + r < p.rows && at < p.columns)
                        store_up_to(sums[r][t], p.y + (first + r) * p.y_row_step + at,
                                    p.columns - at);
                }
            }
        }
    }
}

}  // namespace
}  // namespace espalier::simd
