// Half-precision floats: IEEE binary16, with a sign, 5 bits of exponent and 10 of fraction.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

namespace espalier {

/// Exact, since a float can hold every half.
inline float half_to_float(std::uint16_t bits) {
    const int exponent = bits >> 10 & 31;
    const int fraction = bits & 1023;
    float magnitude = 0;
    if (exponent == 31) {
        magnitude = fraction == 0 ? std::numeric_limits<float>::infinity()
                                  : std::numeric_limits<float>::quiet_NaN();
    } else if (exponent == 0) {
        magnitude = std::ldexp(static_cast<float>(fraction), -24);
    } else {
        magnitude = std::ldexp(static_cast<float>(1024 + fraction), exponent - 25);
    }
    return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

/// The nearest half, with ties to even.
inline std::uint16_t float_to_half(float value) {
    const float magnitude = std::abs(value);
    int bits = std::isnan(value) ? 0x7e00 : 0x7c00;
    if (magnitude < 65520) {
        const int exponent = magnitude < 0x1p-14F ? -14 : std::ilogb(magnitude);
        // A fraction that rounds up to 2048 carries into the exponent.
        bits = (exponent + 14) * 1024 +
               static_cast<int>(std::nearbyint(std::ldexp(magnitude, 10 - exponent)));
    }
    return static_cast<std::uint16_t>(bits | (std::signbit(value) ? 0x8000 : 0));
}

}  // namespace espalier
