// What the windows of a median pool see.
#pragma once

#include <bit>
#include <optional>

#include "engine/tensor/planes.h"
#include "kernels_cpu/simd/kernels.h"

namespace espalier {

/// An integer in the order of the floats, with -0 before +0; and the way back.
constexpr std::int32_t key_of(float value) {
    const auto bits = std::bit_cast<std::int32_t>(value);
    return bits ^ ((bits >> 31) & 0x7FFFFFFF);
}
constexpr float value_of_key(std::int32_t key) {
    return std::bit_cast<float>(key ^ ((key >> 31) & 0x7FFFFFFF));
}

/// Outputs of a plane.
struct Region {
    std::int64_t top, left, rows, columns;
};

struct PaddedPlane {
    const Planes& planes;
    Border border;
    const float* values;
    /// If the values are words of bytes, the word that stands for zeros. Words are their own keys.
    std::optional<std::int32_t> zero_word;

    /// Rows and columns are counted from the start of the padding. Null is a row of zeros.
    const float* row(std::int64_t number) const;
    float at(const float* row, std::int64_t column) const;

    /// For `count` columns from `first` on, `step` apart. It may write a vector past the end.
    /// Returns whether any is NaN.
    bool make_keys(const simd::Kernels& kernels, std::int64_t row, std::int64_t first,
                   std::int64_t step, std::int64_t count, std::int32_t* keys) const;

    /// Makes NaN of each output whose window holds one. `first` is the region's first.
    void spoil(const Region& region, float* first) const;
};

}  // namespace espalier
