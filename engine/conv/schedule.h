// How much of a convolution's output a work-item of the vector shape keeps in registers.
#pragma once

#include <algorithm>
#include <bit>

#include "engine/conv/conv_shape.h"

namespace espalier {

/// Output channels by vectors of pixels.
struct Tile {
    std::int64_t rows;
    std::int64_t vectors;
};

/// Vectors of 16 floats come with 32 registers; narrower ones may have only 16.
inline bool many_registers(const Device& device) {
    return device.lanes() == 16;
}

/// Three quarters of the registers hold sums, and the rest the inputs and a weight.
inline Tile dense_tile(const Device& device, const ConvShape& shape) {
    const std::int64_t most_rows = many_registers(device) ? 8 : 4;
    return {std::min<std::int64_t>(most_rows, std::bit_ceil<std::uint64_t>(shape.outputs)), 3};
}

/// A lone weight is shared among as many vectors as there are registers to spare.
inline Tile sparse_tile(const Device& device, std::int64_t rows) {
    if (rows == 1) return {1, 10};
    return {rows, many_registers(device) ? 4 : 3};
}

}  // namespace espalier
