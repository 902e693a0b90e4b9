// Each operator's rule for the shape of its output.
#include <algorithm>

#include "base/error.h"
#include "graph/operators/axes.h"
#include "graph/shapes.h"

namespace espalier {
namespace {

struct ShapeRule {
    const std::vector<Shape>& inputs;

    void expect_inputs(std::size_t least, std::size_t most) const {
        if (inputs.size() < least || inputs.size() > most) {
            throw InputError("it has {} inputs, and takes {} to {}", inputs.size(), least, most);
        }
    }

    void expect_axes(std::size_t least) const {
        if (inputs[0].size() < least) {
            throw InputError("it needs an input of at least {} axes, and got {}", least,
                             format_shape(inputs[0]));
        }
    }

    void expect_one_a_channel(std::size_t first, std::int64_t channels) const {
        for (std::size_t i = first; i < inputs.size(); ++i) {
            if (inputs[i] != Shape{channels}) {
                throw InputError(
                    "input {} has shape {}, and needs one value for each of {} channels", i,
                    format_shape(inputs[i]), channels);
            }
        }
    }

    Shape with_outputs(const std::vector<WindowAxis>& axes, std::int64_t channels) const {
        Shape shape{inputs[0][0], channels};
        for (const WindowAxis& axis : axes) shape.push_back(axis.output);
        return shape;
    }

    /// A pool that ignores padding has no value for a window that holds nothing else.
    Shape pooled(const Window& window) const {
        expect_inputs(1, 1);
        const std::vector<WindowAxis> axes = place_window(window, inputs[0]);
        for (const WindowAxis& axis : axes) {
            if (std::max(axis.pad_begin, axis.pad_end) >= axis.span()) {
                throw InputError("its pad must be smaller than its window of {}", axis.span());
            }
        }
        return with_outputs(axes, inputs[0][1]);
    }

    void expect_filters(const Window& window, std::int64_t groups) const {
        const Shape& weight = inputs[1];
        if (weight.size() < 3 || Shape(weight.begin() + 2, weight.end()) != window.kernel) {
            throw InputError("its weight {} does not match its kernel {}", format_shape(weight),
                             format_shape(window.kernel));
        }
        if (groups < 1 || weight[0] % groups != 0)
            throw InputError("{} groups do not divide its {} output channels", groups, weight[0]);
        if (weight[1] * groups != inputs[0][1]) {
            throw InputError("it takes {} channels, and its input {} has {}", weight[1] * groups,
                             format_shape(inputs[0]), inputs[0][1]);
        }
        expect_one_a_channel(2, weight[0]);
    }

    void expect_one_an_axis(std::string_view name, std::size_t count) const {
        if (count != sole_input().size()) {
            throw InputError("it has {} {}, and its input {} needs one for each axis", count, name,
                             format_shape(inputs[0]));
        }
    }

    const Shape& sole_input() const {
        expect_inputs(1, 1);
        return inputs[0];
    }

    Shape without(const Shape& axes) const {
        const std::vector<bool> dropped = axis_flags(axes, sole_input().size());
        Shape shape;
        for (std::size_t i = 0; i < dropped.size(); ++i) {
            if (!dropped[i]) shape.push_back(inputs[0][i]);
        }
        return shape;
    }

    Shape reduced(const Shape& axes, bool keep) const {
        const Shape rest = without(axes);
        return keep ? with_unit_axes(inputs[0], axes) : rest;
    }

    Shape resampled(const Resampling auto& op) const {
        Shape shape = inputs[0];
        for (std::size_t i = 0; i < shape.size(); ++i) {
            shape[i] = resampled_size(op, i, shape[i]);
            // The host keeps a list of taps for each position.
            constexpr std::int64_t longest_axis = 1 << 22;
            if (std::max(shape[i], inputs[0][i]) > longest_axis)
                throw InputError("its axis {} is over the limit of {} elements", i, longest_axis);
        }
        return shape;
    }

    Shape operator()(const Conv& conv) const {
        expect_inputs(2, 3);
        const std::vector<WindowAxis> axes = place_window(conv.window, inputs[0]);
        expect_filters(conv.window, conv.groups);
        return with_outputs(axes, inputs[1][0]);
    }

    Shape operator()(const ConvTranspose& conv) const {
        expect_inputs(2, 3);
        std::vector<WindowAxis> axes =
            place_transposed(conv.window, conv.output_padding, inputs[0]);
        expect_filters(conv.window, conv.groups);
        for (WindowAxis& axis : axes) axis.output = axis.input;
        return with_outputs(axes, inputs[1][0]);
    }

    Shape operator()(const Linear&) const {
        expect_inputs(2, 3);
        const Shape& weight = inputs[1];
        if (weight.size() != 2)
            throw InputError("its weight {} is not a matrix", format_shape(weight));
        if (inputs[0].size() != 2 || inputs[0][1] != weight[1]) {
            throw InputError("it takes rows of {} features, and its input is {}", weight[1],
                             format_shape(inputs[0]));
        }
        expect_one_a_channel(2, weight[0]);
        return {inputs[0][0], weight[0]};
    }

    Shape operator()(const BatchNorm&) const {
        expect_inputs(5, 5);
        expect_axes(2);
        expect_one_a_channel(1, inputs[0][1]);
        return inputs[0];
    }

    Shape operator()(const LayerNorm& norm) const {
        expect_inputs(3, 3);
        const Shape parameters = norm_axes(norm, inputs[0]).parameters;
        if (inputs[1] != parameters || inputs[2] != parameters) {
            throw InputError("its scale and bias are {} and {}, and its input {} needs {}",
                             format_shape(inputs[1]), format_shape(inputs[2]),
                             format_shape(inputs[0]), format_shape(parameters));
        }
        return inputs[0];
    }

    Shape operator()(const InstanceNorm&) const {
        expect_inputs(3, 3);
        expect_axes(3);
        expect_one_a_channel(1, inputs[0][1]);
        return inputs[0];
    }

    Shape operator()(const MaxPool& pool) const { return pooled(pool.window); }
    Shape operator()(const AveragePool& pool) const { return pooled(pool.window); }

    Shape operator()(const MedianPool& pool) const {
        if (pool.window.ceil_mode || pool.window.auto_pad != AutoPad::none) {
            throw InputError("a median pool takes explicit padding, and rounds its size down");
        }
        Shape shape = pooled(pool.window);
        for (const WindowAxis& axis : place_window(pool.window, inputs[0])) {
            if (pool.border == Border::reflect &&
                std::max(axis.pad_begin, axis.pad_end) >= axis.input) {
                throw InputError(
                    "a reflected border must be narrower than its input {}\n"
                    "  use less padding, or border: replicate",
                    format_shape(inputs[0]));
            }
        }
        return shape;
    }

    Shape operator()(const GlobalPooling auto&) const {
        expect_inputs(1, 1);
        expect_axes(3);
        Shape shape = inputs[0];
        std::fill(shape.begin() + 2, shape.end(), 1);
        return shape;
    }

    Shape operator()(const Flatten& flatten) const {
        const Shape& x = sole_input();
        const auto rank = std::ssize(x);
        if (flatten.axis < -rank || flatten.axis > rank) {
            throw InputError("its input {} has no axis {}", format_shape(x), flatten.axis);
        }
        const auto split = x.begin() + (flatten.axis < 0 ? flatten.axis + rank : flatten.axis);
        return {element_count({x.begin(), split}), element_count({split, x.end()})};
    }

    Shape operator()(const OneOf<Relu, Unary, Identity> auto&) const { return sole_input(); }

    Shape operator()(const Dropout& dropout) const {
        if (!(dropout.ratio >= 0 && dropout.ratio < 1))
            throw InputError("its ratio is {}, and must be at least 0 and below 1", dropout.ratio);
        return sole_input();
    }

    Shape operator()(const Binary&) const {
        expect_inputs(2, 2);
        return broadcast_shape(inputs[0], inputs[1]);
    }

    Shape operator()(const Softmax& softmax) const {
        axis_index(softmax.axis, sole_input().size());
        return inputs[0];
    }

    Shape operator()(const Reduce& reduce) const {
        if (reduce.axes.empty()) throw InputError("it names no axis");
        return reduced(reduce.axes, reduce.keep_axes);
    }

    Shape operator()(const MatMul&) const {
        expect_inputs(2, 2);
        const Shape& a = inputs[0];
        const Shape& b = inputs[1];
        if (a.size() < 2 || b.size() < 2 || a.back() != b.end()[-2])
            throw InputError("it cannot multiply {} by {}", format_shape(a), format_shape(b));
        return broadcast_shape(with_unit_axes(a, {-1}), with_unit_axes(b, {-2}));
    }

    Shape operator()(const ArgMax& largest) const {
        constexpr std::int64_t exact_floats = 1 << 24;
        const Shape& x = sole_input();
        if (x[axis_index(largest.axis, x.size())] > exact_floats)
            throw InputError("its axis is over the limit of {} elements", exact_floats);
        return reduced({largest.axis}, largest.keep_axis);
    }

    Shape operator()(const Reshape& reshape) const {
        const Shape& x = sole_input();
        Shape shape = reshape.shape;
        for (std::size_t i = 0; i < std::min(shape.size(), x.size()); ++i) {
            if (shape[i] == 0) shape[i] = x[i];
        }
        if (const auto rest = std::ranges::find(shape, -1); rest != shape.end()) {
            *rest = 1;
            *rest = std::max<std::int64_t>(1, element_count(x) / element_count(shape));
        }
        if (element_count(shape) != element_count(x)) {
            throw InputError("it cannot reshape {} to {}", format_shape(x), format_shape(shape));
        }
        return shape;
    }

    Shape operator()(const Squeeze& squeeze) const {
        if (squeeze.axes.empty()) throw InputError("it names no axis");
        Shape shape = without(squeeze.axes);
        if (element_count(shape) != element_count(inputs[0])) {
            throw InputError("it squeezes an axis of {} whose size is not 1",
                             format_shape(inputs[0]));
        }
        return shape;
    }

    Shape operator()(const Unsqueeze& unsqueeze) const {
        auto size = sole_input().begin();
        Shape shape;
        for (const bool added :
             axis_flags(unsqueeze.axes, inputs[0].size() + unsqueeze.axes.size()))
            shape.push_back(added ? 1 : *size++);
        return shape;
    }

    Shape operator()(const Transpose& transpose) const {
        expect_one_an_axis("axes", transpose.order.size());
        axis_flags(transpose.order, transpose.order.size());
        Shape shape;
        for (const std::int64_t axis : transpose.order) {
            if (axis < 0) throw InputError("its order holds a negative axis");
            shape.push_back(inputs[0][axis]);
        }
        return shape;
    }

    Shape operator()(const Slice& slice) const {
        Shape shape;
        for (const Progression& kept : place_slice(slice, sole_input()))
            shape.push_back(kept.count);
        return shape;
    }

    Shape operator()(const DepthToSpace& op) const {
        const Shape& x = sole_input();
        if (x.size() != 4 || op.block < 1 || op.block > x[1] || x[1] % (op.block * op.block) != 0) {
            throw InputError("it cannot spread the channels of {} over blocks of {} x {}",
                             format_shape(x), op.block, op.block);
        }
        return {x[0], x[1] / (op.block * op.block), x[2] * op.block, x[3] * op.block};
    }

    Shape operator()(const SpaceToDepth& op) const {
        const Shape& x = sole_input();
        if (x.size() != 4 || op.block < 1 || x[2] % op.block != 0 || x[3] % op.block != 0) {
            throw InputError("it cannot divide {} into blocks of {} x {}", format_shape(x),
                             op.block, op.block);
        }
        return {x[0], x[1] * op.block * op.block, x[2] / op.block, x[3] / op.block};
    }

    Shape operator()(const Gather& gather) const {
        if (gather.axis < 0) throw InputError("its axis is negative");
        axis_index(gather.axis, sole_input().size());
        return resampled(gather);
    }

    Shape operator()(const Expand& expand) const {
        expect_one_an_axis("sizes", expand.shape.size());
        return resampled(expand);
    }

    Shape operator()(const Concat& concat) const {
        if (inputs.empty()) throw InputError("it has no inputs");
        Shape shape = inputs[0];
        const std::size_t axis = axis_index(concat.axis, shape.size());
        for (std::size_t i = 1; i < inputs.size(); ++i) {
            if (inputs[i].size() != shape.size() ||
                with_unit_axes(inputs[i], {concat.axis}) != with_unit_axes(shape, {concat.axis})) {
                throw InputError("its inputs are {} and {}, and may differ only on axis {}",
                                 format_shape(inputs[0]), format_shape(inputs[i]), axis);
            }
            shape[axis] += inputs[i][axis];
        }
        return shape;
    }

    Shape operator()(const Pad& pad) const {
        expect_one_an_axis("pads", pad.begin.size());
        expect_one_an_axis("pads", pad.end.size());
        return resampled(pad);
    }

    Shape operator()(const Resize& resize) const {
        if (resize.scales.empty() == resize.sizes.empty())
            throw InputError("it needs either scales or sizes");
        expect_one_an_axis("scales or sizes", resize.scales.size() + resize.sizes.size());
        return resampled(resize);
    }
};

}  // namespace

Shape output_shape(const Operator& op, const std::vector<Shape>& inputs) {
    Shape shape = std::visit(ShapeRule{inputs}, op);
    if (shape.size() > max_rank)
        throw InputError("its output is over the limit of {} axes", max_rank);
    element_count(shape);
    return shape;
}

}  // namespace espalier
