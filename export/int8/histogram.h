// The values that a tensor takes over some data, and the grid of bytes that suits them.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "graph/quantization.h"

namespace espalier {

/// What a grid may be.
struct GridForm {
    bool symmetric = false;
    bool power_of_two = false;
};

/// The least range that holds both.
inline Bounds hull_of(const Bounds& one, const Bounds& other) {
    return {std::min(one.low, other.low), std::max(one.high, other.high)};
}

/// The finest grid that reaches both ends of `range`, and 0. Its scale is 1 if both are 0.
ByteGrid grid_spanning(const Bounds& range, GridForm form);

class Histogram {
public:
    /// The values are finite.
    void add(std::span<const float> values);

    /// The one with the least error, from rounding and from clipping together.
    ByteGrid best_grid(GridForm form) const;

private:
    static constexpr std::size_t bins = 4096;

    /// By magnitude: first of the positive values, then of the negative. Zeros are exact on any
    /// grid, and are left out.
    std::array<std::array<std::int64_t, bins>, 2> counts_{};
    /// A power of two, above every magnitude so far.
    double limit_ = 0;
    Bounds range_{0, 0};
};

/// Below this a product of two scales, as a bias has, would be denormal.
inline constexpr float least_scale = 0x1p-60F;

/// The least power of two that is at least `value`.
double power_of_two_above(double value);

}  // namespace espalier
