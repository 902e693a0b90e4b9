#include "graph/shapes.h"

#include <algorithm>

#include "base/error.h"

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

    Shape operator()(const Conv& conv) const {
        expect_inputs(2, 3);
        const std::vector<WindowAxis> axes = place_window(conv.window, inputs[0]);
        const Shape& weight = inputs[1];
        if (weight.size() < 3 || Shape(weight.begin() + 2, weight.end()) != conv.window.kernel) {
            throw InputError("its weight {} does not match its kernel {}", format_shape(weight),
                             format_shape(conv.window.kernel));
        }
        if (conv.groups < 1 || weight[0] % conv.groups != 0) {
            throw InputError("{} groups do not divide its {} output channels", conv.groups,
                             weight[0]);
        }
        if (weight[1] * conv.groups != inputs[0][1]) {
            throw InputError("it takes {} channels, and its input {} has {}",
                             weight[1] * conv.groups, format_shape(inputs[0]), inputs[0][1]);
        }
        expect_one_a_channel(2, weight[0]);
        return with_outputs(axes, weight[0]);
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

    Shape operator()(const Relu&) const { return (*this)(Identity{}); }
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

    Shape operator()(const GlobalAveragePool&) const {
        expect_inputs(1, 1);
        expect_axes(3);
        Shape shape = inputs[0];
        std::fill(shape.begin() + 2, shape.end(), 1);
        return shape;
    }

    Shape operator()(const Flatten& flatten) const {
        expect_inputs(1, 1);
        const Shape& x = inputs[0];
        const auto rank = std::ssize(x);
        if (flatten.axis < -rank || flatten.axis > rank) {
            throw InputError("its input {} has no axis {}", format_shape(x), flatten.axis);
        }
        const auto split = x.begin() + (flatten.axis < 0 ? flatten.axis + rank : flatten.axis);
        return {element_count({x.begin(), split}), element_count({split, x.end()})};
    }

    Shape operator()(const Identity&) const {
        expect_inputs(1, 1);
        return inputs[0];
    }
};

void infer_node(const Graph& graph, const Node& node, Shapes& shapes) {
    const std::vector<Role> roles = input_roles(node.op);
    std::vector<Shape> inputs;
    for (const std::string& name : node.inputs) {
        const auto found = shapes.find(name);
        if (found == shapes.end()) throw InputError("nothing before it makes its input '{}'", name);
        const bool constant = graph.constants.contains(name);
        if (inputs.size() < roles.size() &&
            constant == (roles[inputs.size()] == Role::activation)) {
            throw InputError("its input '{}' must {}be a constant", name, constant ? "not " : "");
        }
        inputs.push_back(found->second);
    }
    if (node.outputs.size() != 1)
        throw InputError("it has {} outputs, and makes 1", node.outputs.size());
    if (!shapes.emplace(node.outputs[0], output_shape(node.op, inputs)).second) {
        throw InputError("its output '{}' has the name of another tensor", node.outputs[0]);
    }
}

}  // namespace

Shape output_shape(const Operator& op, const std::vector<Shape>& inputs) {
    Shape shape = std::visit(ShapeRule{inputs}, op);
    element_count(shape);
    return shape;
}

Shapes infer_shapes(const Graph& graph, const std::vector<Shape>& inputs) {
    if (inputs.size() != graph.inputs.size()) {
        throw InputError("the model has {} inputs, and got {}", graph.inputs.size(), inputs.size());
    }
    Shapes shapes;
    for (const auto& [name, tensor] : graph.constants) shapes[name] = tensor.shape;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        const Input& input = graph.inputs[i];
        if (inputs[i].size() != input.shape.size()) {
            throw InputError("input '{}' needs {} axes, like {}, and got {}", input.name,
                             input.shape.size(), format_shape(input.shape),
                             format_shape(inputs[i]));
        }
        element_count(inputs[i]);
        shapes[input.name] = inputs[i];
    }
    for (const Node& node : graph.nodes) {
        at_place(place_of(node), [&] { infer_node(graph, node, shapes); });
    }
    for (const std::string& output : graph.outputs) {
        if (!shapes.contains(output) || graph.constants.contains(output)) {
            throw InputError("no layer makes the output '{}'", output);
        }
    }
    return shapes;
}

std::vector<Shape> native_input_shapes(const Graph& graph) {
    std::vector<Shape> shapes;
    for (const Input& input : graph.inputs) {
        if (std::ranges::count(input.shape, free_size) > 0) {
            throw InputError("input '{}' has no fixed size ({})", input.name,
                             format_shape(input.shape));
        }
        shapes.push_back(input.shape);
    }
    return shapes;
}

std::vector<Shape> workable_input_shapes(const Graph& graph) {
    constexpr std::int64_t preferred = 32;
    constexpr std::int64_t largest = 1024;
    const auto with_size = [&](std::int64_t size) {
        std::vector<Shape> shapes;
        for (const Input& input : graph.inputs) {
            std::ranges::replace(shapes.emplace_back(input.shape), free_size, size);
        }
        return shapes;
    };
    std::string first_misfit;
    const bool any_free = with_size(1) != with_size(2);
    for (std::int64_t attempt = 0; any_free && attempt < largest; ++attempt) {
        std::vector<Shape> shapes = with_size((preferred - 1 + attempt) % largest + 1);
        try {
            infer_shapes(graph, shapes);
            return shapes;
        } catch (const InputError& error) {
            if (attempt == 0) first_misfit = error.what();
        }
    }
    if (any_free) {
        throw InputError(
            "its inputs have free sizes, and no one value up to {} suits its layers\n"
            "  export it with fixed sizes; at {}, {}",
            largest, preferred, first_misfit);
    }
    infer_shapes(graph, with_size(preferred));
    return with_size(preferred);
}

}  // namespace espalier
