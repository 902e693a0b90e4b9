// What the windows of a median pool see, one value at a time.
#pragma once

#include <bit>

#include "engine/tensor/planes.h"

namespace espalier {

/// An integer in the order of the floats, with -0 before +0; and the way back.
constexpr std::int32_t key_of(float value) {
    const auto bits = std::bit_cast<std::int32_t>(value);
    return bits ^ ((bits >> 31) & 0x7FFFFFFF);
}
constexpr float value_of_key(std::int32_t key) {
    return std::bit_cast<float>(key ^ ((key >> 31) & 0x7FFFFFFF));
}

/// Where position `at` takes its value from; -1 for a zero.
inline std::int64_t padded_source(const WindowAxis& axis, std::int64_t at, Border border) {
    const std::int64_t source = at >= 0 && at < axis.input ? at : source_on_axis(axis, at, border);
    return source >= 0 && source < axis.input ? source : -1;
}

/// A null `row` is all zeros.
inline float padded_value(const float* row, const WindowAxis& axis, std::int64_t at,
                          Border border) {
    const std::int64_t source = row != nullptr ? padded_source(axis, at, border) : -1;
    return source < 0 ? 0 : row[source];
}

struct PaddedPlane {
    const Planes& planes;
    Border border;
    const float* values;

    /// Counted from the top of the padding. Null for a row of zeros.
    const float* row(std::int64_t number) const {
        const std::int64_t source = padded_source(planes.y, number - planes.y.pad_begin, border);
        return source < 0 ? nullptr : values + source * planes.x.input;
    }

    /// Of the window of that output.
    void for_each_tap(std::int64_t y, std::int64_t x, const auto& visit) const {
        const std::int64_t left = x * planes.x.stride - planes.x.pad_begin;
        for (std::int64_t ky = 0; ky < planes.y.kernel; ++ky) {
            const float* line = row(y * planes.y.stride + ky * planes.y.dilation);
            for (std::int64_t kx = 0; kx < planes.x.kernel; ++kx)
                visit(padded_value(line, planes.x, left + kx * planes.x.dilation, border));
        }
    }
};

}  // namespace espalier
