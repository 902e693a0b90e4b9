#include "graph/graph.h"

#include <fmt/core.h>

#include <algorithm>

namespace espalier {
namespace {

bool contains(const std::vector<std::string>& names, const std::string& name) {
    return std::ranges::find(names, name) != names.end();
}

bool has_tensor(const Graph& graph, const std::string& name) {
    return graph.constants.contains(name) ||
           std::ranges::any_of(graph.inputs,
                               [&](const Input& input) { return input.name == name; }) ||
           std::ranges::any_of(graph.nodes,
                               [&](const Node& node) { return contains(node.outputs, name); });
}

}  // namespace

std::string place_of(const Node& node) {
    return fmt::format("layer '{}'", node.name);
}

std::vector<std::string> inputs_with(const Node& node, Role role) {
    const std::vector<Role> roles = input_roles(node.op);
    std::vector<std::string> names;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
        if (roles.at(i) == role) names.push_back(node.inputs[i]);
    }
    return names;
}

bool has_weights(const Node& node) {
    return node.is<Conv>() || node.is<Linear>();
}

const std::string& weight_name(const Node& node) {
    return node.inputs.at(1);
}

Tensor bias_or_zeros(const Graph& graph, const Node& node) {
    if (node.inputs.size() > 2) return graph.constants.at(node.inputs[2]);
    return filled({graph.constants.at(weight_name(node)).shape.at(0)}, 0);
}

bool is_output(const Graph& graph, const std::string& tensor) {
    return contains(graph.outputs, tensor);
}

const Node* sole_reader(const Graph& graph, const std::string& tensor) {
    if (is_output(graph, tensor)) return nullptr;
    const Node* reader = nullptr;
    for (const Node& node : graph.nodes) {
        if (!contains(node.inputs, tensor)) continue;
        if (reader != nullptr) return nullptr;
        reader = &node;
    }
    return reader;
}

std::string unused_tensor_name(const Graph& graph, const std::string& wanted) {
    std::string name = wanted;
    for (int number = 2; has_tensor(graph, name); ++number)
        name = fmt::format("{}_{}", wanted, number);
    return name;
}

}  // namespace espalier
