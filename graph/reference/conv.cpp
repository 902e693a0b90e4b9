// Every result is a dot product in double, summed in order. They are only made several at a time,
// so that no addition waits for the one before it.
#include "graph/reference/conv.h"

#include <algorithm>
#include <array>
#include <cstring>

// A product of two floats is exact in double, so fusing it with the addition changes no bit.
// The loader chooses a clone before ThreadSanitizer has started, which crashes it.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define ESPALIER_ALSO_WITH_FMA __attribute__((target_clones("fma", "default")))
#else
#define ESPALIER_ALSO_WITH_FMA
#endif

namespace espalier {
namespace {

/// The sums of one tile fill eight of AVX's registers.
constexpr std::int64_t filters_at_once = 4;
constexpr std::int64_t positions_at_once = 8;

/// One value for each of some neighbouring positions.
using AtPositions = std::array<double, positions_at_once>;
using FilterStarts = std::array<const double*, filters_at_once>;
using DotProducts = std::array<AtPositions, filters_at_once>;

ESPALIER_ALSO_WITH_FMA DotProducts dot_products_of(const FilterStarts& filters,
                                                   const std::vector<AtPositions>& seen) {
    // Compilers make poor vectors of this loop by themselves.
    using Four = double __attribute__((vector_size(4 * sizeof(double))));
    Four sums[filters_at_once][2] = {};
    for (std::size_t i = 0; i < seen.size(); ++i) {
        Four left, right;
        std::memcpy(&left, &seen[i][0], sizeof left);
        std::memcpy(&right, &seen[i][4], sizeof right);
#pragma GCC unroll 4
        for (std::size_t f = 0; f < filters.size(); ++f) {
            sums[f][0] += filters[f][i] * left;
            sums[f][1] += filters[f][i] * right;
        }
    }
    DotProducts products;
    static_assert(sizeof products == sizeof sums);
    std::memcpy(products.data(), sums, sizeof sums);
    return products;
}

/// Calls `take(f, the dot products of filter f with what is seen)` for `count` filters from
/// `first`. Each is as long as `seen`.
void apply_filters(const std::vector<double>& filters, std::int64_t first, std::int64_t count,
                   const std::vector<AtPositions>& seen, const auto& take) {
    const std::int64_t end = first + count;
    for (; first < end; first += filters_at_once) {
        FilterStarts starts;
        for (std::int64_t f = 0; f < filters_at_once; ++f)
            starts[f] = &filters[std::min(first + f, end - 1) * std::ssize(seen)];
        const DotProducts sums = dot_products_of(starts, seen);
        for (std::int64_t f = first; f < std::min(first + filters_at_once, end); ++f)
            take(f, sums[f - first]);
    }
}

/// The `window_sources` of each position from `first`, as far as there are `positions`.
std::vector<Shape> windows_from(const std::vector<WindowAxis>& axes, std::int64_t first,
                                std::int64_t positions) {
    std::vector<Shape> windows(std::min(positions_at_once, positions - first));
    for (Shape& window : windows) window = window_sources(axes, first++);
    return windows;
}

double bias_among(const std::vector<const Tensor*>& inputs, std::int64_t channel) {
    return inputs.size() > 2 ? inputs[2]->values[channel] : 0;
}

}  // namespace

void reference_conv(const Conv& conv, const std::vector<const Tensor*>& inputs, Tensor& y) {
    const Tensor& x = *inputs[0];
    const Tensor& weight = *inputs[1];
    const std::vector<WindowAxis> axes = place_window(conv.window, x.shape);
    const std::vector<double> filters(weight.values.begin(), weight.values.end());
    const std::int64_t group_inputs = weight.shape[1];
    const std::int64_t group_outputs = y.shape[1] / conv.groups;
    const std::int64_t taps = plane_size(weight.shape);
    const std::int64_t plane = plane_size(x.shape);
    const std::int64_t positions = plane_size(y.shape);
    std::vector<AtPositions> seen(group_inputs * taps);
    for (std::int64_t first = 0; first < positions; first += positions_at_once) {
        const std::vector<Shape> windows = windows_from(axes, first, positions);
        const std::int64_t count = std::ssize(windows);
        for (std::int64_t part = 0; part < x.shape[0] * conv.groups; ++part) {
            for (std::int64_t c = 0; c < group_inputs; ++c) {
                const float* channel = &x.values[(part * group_inputs + c) * plane];
                for (std::int64_t p = 0; p < count; ++p) {
                    const Shape& sources = windows[p];
                    for (std::int64_t t = 0; t < taps; ++t)
                        seen[c * taps + t][p] = sources[t] < 0 ? 0 : channel[sources[t]];
                }
            }
            float* sample = &y.values[part / conv.groups * y.shape[1] * positions];
            apply_filters(filters, part % conv.groups * group_outputs, group_outputs, seen,
                          [&](std::int64_t m, const AtPositions& sums) {
                              const double bias = bias_among(inputs, m);
                              for (std::int64_t p = 0; p < count; ++p)
                                  sample[m * positions + first + p] =
                                      static_cast<float>(bias + sums[p]);
                          });
        }
    }
}

void reference_conv(const ConvTranspose& conv, const std::vector<const Tensor*>& inputs,
                    Tensor& y) {
    const Tensor& x = *inputs[0];
    const Tensor& weight = *inputs[1];
    const std::vector<WindowAxis> axes =
        place_transposed(conv.window, conv.output_padding, x.shape);
    const std::int64_t outputs = y.shape[1];
    const std::int64_t group_inputs = weight.shape[1];
    const std::int64_t taps = plane_size(weight.shape);
    const std::int64_t group_filters = outputs / conv.groups * taps;
    const std::int64_t positions = plane_size(x.shape);
    const std::int64_t plane = plane_size(y.shape);
    // Each tap of each output channel is a filter over the input channels.
    std::vector<double> filters(weight.values.size());
    for (std::int64_t f = 0; f < outputs * taps; ++f) {
        for (std::int64_t c = 0; c < group_inputs; ++c)
            filters[f * group_inputs + c] =
                weight.values[(f / taps * group_inputs + c) * taps + f % taps];
    }
    std::vector<double> totals(y.values.size());
    std::vector<AtPositions> seen(group_inputs);
    for (std::int64_t first = 0; first < positions; first += positions_at_once) {
        const std::vector<Shape> windows = windows_from(axes, first, positions);
        const std::int64_t count = std::ssize(windows);
        for (std::int64_t part = 0; part < x.shape[0] * conv.groups; ++part) {
            for (std::int64_t c = 0; c < group_inputs; ++c)
                std::copy_n(&x.values[(part * group_inputs + c) * positions + first], count,
                            seen[c].begin());
            double* sample = &totals[part / conv.groups * outputs * plane];
            apply_filters(filters, part % conv.groups * group_filters, group_filters, seen,
                          [&](std::int64_t f, const AtPositions& sums) {
                              double* channel = sample + f / taps * plane;
                              const std::int64_t tap = f % taps;
                              for (std::int64_t p = 0; p < count; ++p) {
                                  if (windows[p][tap] >= 0) channel[windows[p][tap]] += sums[p];
                              }
                          });
        }
    }
    for (std::int64_t row = 0; row < y.shape[0] * outputs; ++row) {
        const double bias = bias_among(inputs, row % outputs);
        for (std::int64_t i = row * plane; i < (row + 1) * plane; ++i)
            y.values[i] = static_cast<float>(totals[i] + bias);
    }
}

}  // namespace espalier
