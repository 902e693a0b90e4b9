#include "export/int8/rounded_tensors.h"

#include <algorithm>

#include "graph/quantization.h"

namespace espalier {
namespace {

std::set<std::string> tensors_before_weights(const Graph& graph) {
    std::set<std::string> tensors;
    for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
        if (!has_learnt_weights(graph, *node) && !tensors.contains(node->outputs[0])) continue;
        for (const std::string& name : inputs_with(graph, *node, Role::activation))
            tensors.insert(name);
    }
    return tensors;
}

/// What a clamp cuts off needs no levels, even if a max pool or the like comes first.
std::string after_clamps(const Graph& graph, std::string tensor) {
    for (const Node* next = sole_reader(graph, tensor);
         next != nullptr && (clamp_of(*next) || keeps_values(*next));
         next = sole_reader(graph, next->outputs[0])) {
        if (clamp_of(*next)) tensor = next->outputs[0];
    }
    return tensor;
}

/// ONNX Runtime would make such a pool an integer one, and then refuse the file.
bool feeds_dilated_average(const Graph& graph, const std::string& tensor) {
    return std::ranges::any_of(graph.nodes, [&](const Node& node) {
        const auto* pool = std::get_if<AveragePool>(&node.op);
        return pool != nullptr && std::ranges::max(pool->window.dilation) > 1 &&
               after_clamps(graph, node.inputs[0]) == after_clamps(graph, tensor);
    });
}

}  // namespace

RoundedTensors rounded_tensors(const Graph& graph) {
    const std::set<std::string> before_weights = tensors_before_weights(graph);
    RoundedTensors rounded;
    std::map<std::string, std::string>& sources = rounded.sources;
    for (const Input& input : graph.inputs) {
        if (before_weights.contains(input.name) && !feeds_dilated_average(graph, input.name))
            sources[input.name] = after_clamps(graph, input.name);
    }
    const std::set<std::string> indices = index_tensors(graph);
    for (const Node& node : graph.nodes) {
        const std::string& output = node.outputs[0];
        if (feeds_dilated_average(graph, output)) continue;
        const auto input = sources.find(node.inputs[0]);
        if (before_weights.contains(output) && !indices.contains(output)) {
            sources[output] = keeps_values(node) && input != sources.end()
                                  ? input->second
                                  : after_clamps(graph, output);
        } else if (node.is<Conv>() && has_learnt_weights(graph, node) && input != sources.end()) {
            rounded.last.insert(output);
        }
    }
    return rounded;
}

}  // namespace espalier
