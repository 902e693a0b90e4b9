#include "formats/onnx/read/simplify/simplify.h"

#include <algorithm>

#include "graph/rewrite.h"

namespace espalier::onnx_format {
namespace {

/// Whether adding a tensor of `shape` to the output of a layer with `weight` adds one value to each
/// channel. The two have as many axes.
bool is_one_a_channel(Shape shape, const Shape& weight) {
    if (shape.size() > weight.size()) return false;
    shape.insert(shape.begin(), weight.size() - shape.size(), 1);
    return shape[1] == weight[0] && element_count(shape) == weight[0];
}

void absorb_biases(Graph& graph) {
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
        Node& node = graph.nodes[i];
        if (node.inputs.size() != 2 || !has_learnt_weights(graph, node)) continue;
        const Node* add = sole_reader(graph, node.outputs[0]);
        if (add == nullptr || add->op != Operator{Binary{Binary::add}}) continue;
        const auto bias =
            graph.constants.find(add->inputs[add->inputs[0] == node.outputs[0] ? 1 : 0]);
        const Shape& weight = graph.constants.at(weight_name(node)).shape;
        if (bias == graph.constants.end() || !is_one_a_channel(bias->second.shape, weight))
            continue;
        bias->second.shape = {weight[0]};
        node.inputs.push_back(bias->first);
        node.outputs = add->outputs;
        graph.nodes.erase(graph.nodes.begin() + (add - graph.nodes.data()));
    }
}

}  // namespace

void simplify(Graph& graph, const std::vector<Shape>& inputs) {
    remove_unused(graph);
    cancel_transposes(graph, inputs);
    absorb_biases(graph);
}

void forget_chance_copies(const Graph& graph, Copies& copies) {
    for (const Node& node : graph.nodes) {
        const auto is_telling = [&](const std::string& name) {
            if (!copies.contains(name) || !graph.constants.contains(name)) return false;
            const std::vector<float>& values = graph.constants.at(name).values;
            const float blank = has_weights(node) ? 0 : values[0];
            return std::ranges::count(values, blank) < std::ssize(values);
        };
        if (std::ranges::any_of(node.inputs, is_telling)) continue;
        for (const std::string& name : node.inputs) copies.erase(name);
    }
}

}  // namespace espalier::onnx_format
