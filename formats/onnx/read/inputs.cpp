#include "formats/onnx/read/inputs.h"

#include "formats/fixed_sizes.h"
#include "formats/onnx/limits.h"
#include "formats/onnx/tag.h"
#include "graph/batch.h"
#include "graph/shapes.h"

namespace espalier::onnx_format {
namespace {

/// A first guess at a free size: any likely stride divides it, and the probes stay within limits.
std::int64_t first_trial_size(const Shape& shape) {
    return shape.size() <= 4 ? 256 : 64;
}

Shape declared_shape(const onnx::TypeProto::Tensor& type) {
    if (!type.has_shape()) throw InputError("it has no shape\n  export the model with one");
    rank_limit.check(type.shape().dim_size());
    Shape shape;
    for (const onnx::TensorShapeProto::Dimension& axis : type.shape().dim())
        shape.push_back(axis.dim_value() > 0 ? axis.dim_value() : free_size);
    return shape;
}

/// Whether `shape` has every size that `declared` fixes.
bool agrees(const Shape& shape, const Shape& declared) {
    return std::ranges::equal(shape, declared, [](std::int64_t size, std::int64_t fixed) {
        return fixed == free_size ? size > 0 || size == free_size : size == fixed;
    });
}

Shape with_free_sizes(Shape shape, std::int64_t size) {
    std::ranges::replace(shape, free_size, size);
    return shape;
}

void reduce_batch_to_one(Graph& graph) {
    if (graph.inputs.empty() || graph.inputs[0].shape.size() < 2) return;
    const std::int64_t batch = graph.inputs[0].shape[0];
    if (batch <= 1) return;
    std::vector<Shape> shapes = workable_input_shapes(graph);
    const Shapes before = infer_shapes(graph, shapes);
    for (Shape& shape : shapes) {
        if (shape.size() >= 2 && shape[0] == batch) shape[0] = 1;
    }
    Shapes after;
    try {
        after = infer_shapes(graph, shapes);
    } catch (const InputError&) {
        return;
    }
    const auto shrinks = [&](const std::string& tensor) {
        return element_count(after.at(tensor)) * batch == element_count(before.at(tensor));
    };
    for (const Node& node : graph.nodes) {
        if (std::ranges::any_of(node.inputs, shrinks) && !shrinks(node.outputs[0])) return;
    }
    for (Input& input : graph.inputs) {
        if (shrinks(input.name)) input.shape[0] = 1;
    }
}

}  // namespace

FileInput read_input(const onnx::ValueInfoProto& input, std::string_view recorded,
                     const Shape& given) {
    const Shape declared = declared_shape(input.type().tensor_type());
    // Another tool may have changed the declared shape since it was recorded.
    Shape known = parse_integers(recorded);
    if (!agrees(known, declared)) {
        known = declared;
        if (!known.empty() && known[0] == free_size) known[0] = 1;
    }
    if (!given.empty() && given.size() != declared.size()) {
        throw InputError("it has {} axes ({}), and was given the shape {}", declared.size(),
                         format_shape(declared), format_shape(given));
    }
    for (std::size_t axis = 1; axis < given.size(); ++axis) {
        if (declared[axis] == free_size) known[axis] = given[axis];
    }
    element_count(with_free_sizes(known, 1));
    return {input.name(), declared, known};
}

void add_inputs(Draft& draft, const std::vector<FileInput>& inputs,
                const std::vector<Shape>& trial) {
    const auto starts_with = [](const FileInput& input, std::int64_t size) {
        return !input.declared.empty() && input.declared[0] == size;
    };
    const bool free_batch = std::ranges::any_of(
        inputs, [&](const FileInput& input) { return starts_with(input, free_size); });
    if (!free_batch)
        draft.fixed_batch =
            inputs.empty() || inputs[0].declared.empty() ? 1 : inputs[0].declared[0];

    for (std::size_t i = 0; i < inputs.size(); ++i) {
        const FileInput& input = inputs[i];
        const Shape own =
            trial.empty() ? with_free_sizes(input.known, first_trial_size(input.known)) : trial[i];
        const bool has_batch = starts_with(input, draft.fixed_batch.value_or(free_size));
        draft.shapes[input.name] = probe_input(own, input.declared, has_batch);
        draft.graph.inputs.push_back({input.name, input.known});
    }
}

void hold_free_sizes(Draft& draft, const std::vector<FileInput>& inputs) {
    std::vector<Node>& nodes = draft.graph.nodes;
    for (const FileInput& input : inputs) {
        for (std::size_t axis = 1; axis < input.known.size(); ++axis) {
            if (input.declared[axis] != free_size) continue;
            const std::string name =
                draft.node_names.invent(fmt::format("{}.fixed_size{}", input.name, axis));
            const std::string held = draft.tensor_names.invent(name);
            for (Node& node : nodes) std::ranges::replace(node.inputs, input.name, held);
            Shape shape(input.known.size(), 0);
            shape[axis] = input.known[axis];
            nodes.insert(nodes.begin(), {name, Reshape{shape}, {input.name}, {held}});
        }
    }
}

void settle_sizes(Draft& draft, const std::vector<FileInput>& inputs) {
    Graph& graph = draft.graph;
    if (!draft.fixed_batch || !(hold_batch_if_mixed(graph) || graph.tail))
        reduce_batch_to_one(graph);
    const auto leaves_a_size_free = [](const FileInput& input) {
        return input.declared.size() > 1 &&
               std::count(input.declared.begin() + 1, input.declared.end(), free_size) > 0;
    };
    graph.metadata.erase(sizes_key);
    if (std::ranges::none_of(inputs, leaves_a_size_free))
        graph.metadata[sizes_key] = graph.tail ? sizes_pinned : sizes_fixed_in_source;
}

}  // namespace espalier::onnx_format
