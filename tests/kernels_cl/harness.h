// The numerical check that every gradient passes.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>

#include "tests/support/devices.h"
#include "tests/support/guarded.h"

namespace espalier {

inline double dot(const Tensor& left, const Tensor& right) {
    double sum = 0;
    for (std::size_t i = 0; i < left.values.size(); ++i)
        sum += static_cast<double>(left.values[i]) * right.values.at(i);
    return sum;
}

/// Compares `gradient` with central differences of `loss` about `at`: on its first and last
/// elements, where edges go wrong, and on others at random.
inline ::testing::AssertionResult passes_numerical_check(
    const Tensor& gradient, Tensor at, float step,
    const std::function<double(const Tensor&)>& loss) {
    constexpr int probes = 16;
    double scale = 1e-3;
    for (const float value : gradient.values) scale = std::max<double>(scale, std::abs(value));
    Random random(3);
    const auto size = std::ssize(at.values);
    for (int probe = 0; probe < probes; ++probe) {
        const std::int64_t i = probe == 0 ? 0 : probe == 1 ? size - 1 : random.below(size);
        const float centre = at.values[i];
        at.values[i] = centre + step;
        const double above = loss(at);
        at.values[i] = centre - step;
        const double below = loss(at);
        at.values[i] = centre;
        const double slope = (above - below) / (2.0 * step);
        if (!(std::abs(slope - gradient.values[i]) <= 1e-3 * scale)) {
            return ::testing::AssertionFailure() << "element " << i << " has gradient "
                                                 << gradient.values[i] << " and slope " << slope;
        }
    }
    return ::testing::AssertionSuccess();
}

}  // namespace espalier
