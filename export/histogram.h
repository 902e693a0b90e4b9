// The magnitudes that a tensor takes over some data, and the int8 scale that suits them.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace espalier {

class Histogram {
public:
    /// Throws InputError if a value is not finite.
    void add(std::span<const float> values);

    /// The one with the least squared error, from rounding and from clipping together; 1 if all
    /// values were 0.
    float best_scale(bool power_of_two) const;

private:
    static constexpr std::size_t bins = 4096;

    double squared_error(double scale) const;

    /// Zeros are exact at any scale, and are left out.
    std::array<std::int64_t, bins> counts_{};
    /// A power of two, above every magnitude so far.
    double limit_ = 0;
    double largest_ = 0;
};

/// Below this a product of two scales, as a bias has, would be denormal.
inline constexpr float least_scale = 0x1p-60F;

/// The least power of two that is at least `value`.
double power_of_two_above(double value);

}  // namespace espalier
