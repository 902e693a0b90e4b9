#include "engine/tensor/view.h"

#include "graph/operators/axes.h"

namespace espalier {

View row_major(const Shape& shape) {
    View view{shape, Shape(shape.size(), 1)};
    for (std::size_t i = shape.size(); i > 1; --i)
        view.steps[i - 2] = view.steps[i - 1] * shape[i - 1];
    return view;
}

View device_order(const Shape& shape) {
    View view = row_major(shape);
    if (shape.size() > 1) {
        view.steps[0] = view.steps[1];
        view.steps[1] *= shape[0];
    }
    return view;
}

View broadcast(const View& view, const Shape& shape) {
    View repeated{shape, Shape(shape.size()), view.offset};
    for (std::size_t i = 0; i < view.shape.size(); ++i) {
        if (view.shape[i] > 1) repeated.steps[shape.size() - view.shape.size() + i] = view.steps[i];
    }
    return repeated;
}

View part_of(View view, std::size_t axis, std::int64_t first, std::int64_t count) {
    view.offset += first * view.steps[axis];
    view.shape[axis] = count;
    return view;
}

View transposed(View view) {
    std::swap(view.shape.back(), view.shape.end()[-2]);
    std::swap(view.steps.back(), view.steps.end()[-2]);
    return view;
}

Correspondence correspondence(const Transpose& op, const Shape& input, const Shape& output) {
    const View whole = device_order(input);
    View moved{output};
    for (const std::int64_t axis : op.order) moved.steps.push_back(whole.steps[axis]);
    return {moved, device_order(output)};
}

Correspondence correspondence(const Slice& op, const Shape& input, const Shape& output) {
    const std::vector<Progression> kept = place_slice(op, input);
    View part = device_order(input);
    for (std::size_t axis = 0; axis < kept.size(); ++axis) {
        part = part_of(part, axis, kept[axis].first, kept[axis].count);
        part.steps[axis] *= kept[axis].step;
    }
    return {part, device_order(output)};
}

Correspondence correspondence(const DepthToSpace& op, const Shape& input, const Shape& output) {
    const std::int64_t block = op.block;
    const Shape shape{output[0], output[1], input[2], block, input[3], block};
    const Shape x = device_order(input).steps;
    const Shape y = device_order(output).steps;
    const std::int64_t channel = x[1] * (op.blocks_last ? block * block : 1);
    const std::int64_t column = x[1] * (op.blocks_last ? 1 : output[1]);
    return {{shape, {x[0], channel, x[2], column * block, x[3], column}},
            {shape, {y[0], y[1], y[2] * block, y[2], y[3] * block, y[3]}}};
}

Correspondence correspondence(const SpaceToDepth& op, const Shape& input, const Shape& output) {
    const Shape& deep = output;
    const Shape& wide = input;
    const Correspondence inverse = correspondence(DepthToSpace{op.block}, deep, wide);
    return {inverse.output, inverse.input};
}

}  // namespace espalier
