// Arithmetic on counts.
#pragma once

#include <cstdint>

namespace espalier {

constexpr std::int64_t divide_up(std::int64_t value, std::int64_t divisor) {
    return (value + divisor - 1) / divisor;
}

constexpr std::int64_t round_up(std::int64_t value, std::int64_t multiple) {
    return divide_up(value, multiple) * multiple;
}

constexpr double real(std::int64_t count) {
    return static_cast<double>(count);
}

}  // namespace espalier
