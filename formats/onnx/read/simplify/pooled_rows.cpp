#include "formats/onnx/read/simplify/pooled_rows.h"

#include <algorithm>

#include "graph/operators/axes.h"
#include "graph/shapes.h"

namespace espalier {
namespace {

/// Calls `change` with each node that reshapes a pooled tensor to one row a sample, and the rows'
/// length.
void for_pooled_rows(Graph& graph, const auto& change) {
    const std::set<std::string> pooled = pooled_tensors(graph);
    if (pooled.empty()) return;
    const Shapes shapes = infer_shapes(graph, workable_input_shapes(graph));
    for (Node& node : graph.nodes) {
        const Shape& input = shapes.at(node.inputs[0]);
        const Shape& output = shapes.at(node.outputs[0]);
        if (pooled.contains(node.inputs[0]) && input.size() > 2 && output.size() == 2)
            change(node, output[1]);
    }
}

}  // namespace

std::set<std::string> pooled_tensors(const Graph& graph) {
    std::set<std::string> pooled;
    const auto is_pooled = [&](const std::string& name) { return pooled.contains(name); };
    for (const Node& node : graph.nodes) {
        if (std::visit([]<class Op>(const Op&) { return GlobalPooling<Op>; }, node.op) ||
            std::ranges::all_of(inputs_with(graph, node, Role::activation), is_pooled))
            pooled.insert(node.outputs[0]);
    }
    return pooled;
}

void state_row_lengths(Graph& graph) {
    for_pooled_rows(graph, [](Node& node, std::int64_t length) {
        if (node.op == Operator{Flatten{}}) node.op = Reshape{{0, length}};
    });
}

void flatten_pooled_rows(Graph& graph) {
    for_pooled_rows(graph, [](Node& node, std::int64_t length) {
        if (node.op == Operator{Reshape{{0, length}}}) node.op = Flatten{};
    });
}

void flatten_squeezed_rows(Graph& graph) {
    for_pooled_rows(graph, [](Node& node, std::int64_t) {
        const auto* squeeze = std::get_if<Squeeze>(&node.op);
        if (squeeze != nullptr && !axis_flags(squeeze->axes, squeeze->axes.size() + 2)[0])
            node.op = Flatten{};
    });
}

}  // namespace espalier
