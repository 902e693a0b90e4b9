#include "engine/integers/bytes.h"

#include "base/arithmetic.h"

namespace espalier {
namespace {

/// `visit` takes the place of each value in the graph's order, and then among the bytes.
void for_each_place(const Shape& shape, const auto& visit) {
    const std::int64_t plane = plane_size(shape);
    for (std::int64_t row = 0; row < shape[0] * shape[1]; ++row) {
        const std::int64_t first = byte_place(shape, row / shape[1], row % shape[1], 0);
        for (std::int64_t i = 0; i < plane; ++i)
            visit(row * plane + i, first + i * channels_a_word);
    }
}

}  // namespace

Shape word_shape(Shape shape) {
    shape[1] = divide_up(shape[1], channels_a_word);
    return shape;
}

std::int64_t byte_place(const Shape& shape, std::int64_t image, std::int64_t channel,
                        std::int64_t pixel) {
    const std::int64_t row = channel / channels_a_word * shape[0] + image;
    return (row * plane_size(shape) + pixel) * channels_a_word + channel % channels_a_word;
}

Tensor read_bytes(Engine& engine, const Buffer& buffer, const Shape& shape, const ByteGrid& grid) {
    const std::vector bytes = engine.read<std::int8_t>(buffer);
    Tensor tensor = filled(shape, 0);
    for_each_place(shape, [&](std::int64_t value, std::int64_t byte) {
        tensor.values[value] = grid.value_of(static_cast<std::uint8_t>(bytes[byte]));
    });
    return tensor;
}

void write_bytes(Engine& engine, const Buffer& buffer, const Tensor& tensor, const ByteGrid& grid) {
    std::vector<std::int8_t> bytes(buffer.size());
    for_each_place(tensor.shape, [&](std::int64_t value, std::int64_t byte) {
        bytes[byte] = static_cast<std::int8_t>(grid.byte_of(tensor.values[value]));
    });
    engine.write(buffer, bytes);
}

}  // namespace espalier
