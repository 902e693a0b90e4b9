// An int8 activation on a device.
//
// Four channels lie side by side in each word of 32 bits, and the words lie as the floats of an
// activation with a quarter of the channels would. So a kernel that only moves floats moves these
// too, and one instruction multiplies four channels and adds them up. The channels that fill the
// last word hold anything.
#pragma once

#include <array>

#include "engine/engine.h"
#include "graph/quantization.h"

namespace espalier {

inline constexpr std::int64_t channels_a_word = 4;

/// For a larger window the kernels for floats are quicker, since they sort each plane once.
inline constexpr std::int64_t most_byte_median_taps = 225;

/// What each byte becomes.
using ByteTable = std::array<std::uint8_t, 256>;

/// `count` bytes that go from one activation to another, with a step between them in each.
struct ByteRun {
    std::int64_t from = 0, from_step = 1, to = 0, to_step = 1, count = 0;
};

/// With that byte in each place.
constexpr std::int32_t word_of_bytes(int byte) {
    return static_cast<std::int32_t>(0x01010101U * byte);
}

/// Of the words of an activation with two axes or more.
Shape word_shape(Shape shape);

/// Where a value lies. `pixel` counts along all the axes after the second.
std::int64_t byte_place(const Shape& shape, std::int64_t image, std::int64_t channel,
                        std::int64_t pixel);

Tensor read_bytes(Engine& engine, const Buffer& buffer, const Shape& shape, const ByteGrid& grid);
void write_bytes(Engine& engine, const Buffer& buffer, const Tensor& tensor, const ByteGrid& grid);

}  // namespace espalier
