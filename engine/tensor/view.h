// Tensors seen through strides, which is all that broadcasting, slicing and transposing are.
#pragma once

#include "engine/device/buffer.h"
#include "graph/operators/moving.h"

namespace espalier {

/// The element at a position is at `offset` plus the sum of each index times its step.
struct View {
    Shape shape;
    Shape steps;
    std::int64_t offset = 0;
};

/// How a constant lies in memory.
View row_major(const Shape& shape);

/// How an activation does: see layout.h.
View device_order(const Shape& shape);

/// Repeats `view` along the axes that it lacks, and those of size 1.
View broadcast(const View& view, const Shape& shape);

/// The part of `view` that starts at `first` on `axis`.
View part_of(View view, std::size_t axis, std::int64_t first, std::int64_t count);

/// With its last two axes swapped.
View transposed(View view);

struct Operand {
    Buffer buffer;
    View view;

    const Shape& shape() const { return view.shape; }
};

inline Operand activation(const Buffer& buffer, const Shape& shape) {
    return {buffer, device_order(shape)};
}

/// The first `size` elements, in order.
inline Operand flat(const Buffer& buffer, std::int64_t size) {
    return {buffer, row_major({size})};
}

/// Views of one shape, on an operator's input and output, whose elements correspond.
struct Correspondence {
    View input;
    View output;
};

Correspondence correspondence(const Transpose& op, const Shape& input, const Shape& output);
Correspondence correspondence(const Slice& op, const Shape& input, const Shape& output);
Correspondence correspondence(const DepthToSpace& op, const Shape& input, const Shape& output);
Correspondence correspondence(const SpaceToDepth& op, const Shape& input, const Shape& output);

}  // namespace espalier
