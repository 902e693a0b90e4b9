#include "graph/shapes.h"

#include <algorithm>

#include "base/error.h"
#include "graph/batch.h"

namespace espalier {
namespace {

void infer_node(const Graph& graph, const Node& node, Shapes& shapes) {
    std::vector<Shape> inputs;
    bool computed = false;
    for (const std::string& name : node.inputs) {
        const auto found = shapes.find(name);
        if (found == shapes.end()) throw InputError("nothing before it makes its input '{}'", name);
        if (!graph.constants.contains(name)) {
            if (declared_role(node.op, inputs.size()) != Role::activation)
                throw InputError("its input '{}' must be a constant", name);
            computed = true;
        }
        inputs.push_back(found->second);
    }
    if (!computed && !inputs.empty())
        throw InputError("its input '{}' must not be a constant", node.inputs[0]);
    if (node.outputs.size() != 1)
        throw InputError("it has {} outputs, and makes 1", node.outputs.size());
    if (!shapes.emplace(node.outputs[0], output_shape(node.op, inputs)).second) {
        throw InputError("its output '{}' has the name of another tensor", node.outputs[0]);
    }
}

constexpr std::int64_t preferred_side = 32;
constexpr std::int64_t largest_side = 1024;
/// Keeps a search that fails to a few seconds.
constexpr std::int64_t most_layers_tried = std::int64_t{1} << 21;

/// `width` is for the last free size of each input, and `height` for the others.
struct Sides {
    std::int64_t height;
    std::int64_t width;
};

/// Every square; then oblongs that are small, or whose sides are round numbers.
std::vector<Sides> sides_to_try() {
    constexpr std::int64_t steps = 64;
    std::vector<Sides> sides;
    for (std::int64_t i = 0; i < largest_side; ++i) {
        const std::int64_t side = (preferred_side - 1 + i) % largest_side + 1;
        sides.push_back({side, side});
    }
    for (const std::int64_t step : {std::int64_t{1}, largest_side / steps}) {
        for (std::int64_t i = 0; i < steps * steps; ++i)
            sides.push_back({(i % steps + 1) * step, (i / steps + 1) * step});
    }
    return sides;
}

std::vector<Shape> with_free_sizes(const Graph& graph, Sides sides) {
    std::vector<Shape> shapes;
    for (const Input& input : graph.inputs) {
        Shape& shape = shapes.emplace_back(input.shape);
        const auto last = std::find(shape.rbegin(), shape.rend(), free_size);
        if (last != shape.rend()) *last = sides.width;
        std::ranges::replace(shape, free_size, sides.height);
    }
    return shapes;
}

}  // namespace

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
        if (inputs[i].size() > max_rank)
            throw InputError("input '{}' is over the limit of {} axes", input.name, max_rank);
        element_count(inputs[i]);
        shapes[input.name] = inputs[i];
    }
    check_held_batch(graph, inputs);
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

std::vector<Shape> inputs_at_batch(const Graph& graph, std::int64_t batch) {
    std::vector<Shape> inputs = native_input_shapes(graph);
    for (Shape& input : inputs) {
        if (!input.empty()) input[0] = batch;
    }
    return inputs;
}

std::vector<Shape> workable_input_shapes(const Graph& graph) {
    if (with_free_sizes(graph, {1, 1}) == with_free_sizes(graph, {2, 2})) {
        infer_shapes(graph, native_input_shapes(graph));
        return native_input_shapes(graph);
    }
    std::string first_misfit;
    std::int64_t layers_tried = 0;
    for (const Sides sides : sides_to_try()) {
        std::vector<Shape> shapes = with_free_sizes(graph, sides);
        try {
            infer_shapes(graph, shapes);
            return shapes;
        } catch (const InputError& error) {
            if (first_misfit.empty()) first_misfit = error.what();
        }
        if ((layers_tried += std::ssize(graph.nodes)) > most_layers_tried) break;
    }
    throw InputError(
        "its inputs have free sizes, and none up to {} was found that suits its layers\n"
        "  give the input's shape: --shape, or model.input\n  at {}, {}",
        largest_side, preferred_side, first_misfit);
}

}  // namespace espalier
