#include "engine/integers/bytes.h"

#include "base/arithmetic.h"

namespace espalier {
namespace {

/// `visit` takes the place of each value in the graph's order, and then among the bytes.
void for_each_place(const Shape& shape, const auto& visit) {
    const std::int64_t plane = plane_size(shape);
    for (std::int64_t row = 0; row < shape[0] * shape[1]; ++row) {
        const std::int64_t channel = row % shape[1];
        const std::int64_t word = (channel / channels_a_word * shape[0] + row / shape[1]) * plane;
        for (std::int64_t i = 0; i < plane; ++i)
            visit(row * plane + i, (word + i) * channels_a_word + channel % channels_a_word);
    }
}

}  // namespace

Shape word_shape(Shape shape) {
    shape[1] = divide_up(shape[1], channels_a_word);
    return shape;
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
