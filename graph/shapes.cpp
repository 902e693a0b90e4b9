#include "graph/shapes.h"

#include <algorithm>

#include "base/error.h"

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
