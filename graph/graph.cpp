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
           maker_of(graph, name) != nullptr;
}

}  // namespace

std::string place_of(const Node& node) {
    return fmt::format("layer '{}'", node.name);
}

bool has_weights(const Node& node) {
    return node.is<Conv>() || node.is<ConvTranspose>() || node.is<Linear>();
}

bool has_learnt_weights(const Graph& graph, const Node& node) {
    if (!has_weights(node)) return false;
    const Tensor& weight = graph.constants.at(weight_name(node));
    const bool one_filter = weight.shape.size() > 1 && weight.shape[1] == std::ssize(weight.values);
    if (!one_filter || weight.values.size() < 3) return true;
    for (std::size_t bin = 0; bin < weight.values.size(); ++bin) {
        if (weight.values[bin] != static_cast<float>(bin)) return true;
    }
    return false;
}

Role role_of(const Graph& graph, const Node& node, std::size_t input) {
    if (!graph.constants.contains(node.inputs.at(input))) return Role::activation;
    const Role declared = declared_role(node.op, input);
    const bool decoder = has_weights(node) && !has_learnt_weights(graph, node);
    return declared == Role::activation || decoder ? Role::fixed : declared;
}

std::vector<std::string> inputs_with(const Graph& graph, const Node& node, Role role) {
    std::vector<std::string> names;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
        if (role_of(graph, node, i) == role) names.push_back(node.inputs[i]);
    }
    return names;
}

const std::string& weight_name(const Node& node) {
    return node.inputs.at(1);
}

Tensor bias_or_zeros(const Graph& graph, const Node& node) {
    if (node.inputs.size() > 2) return graph.constants.at(node.inputs[2]);
    return filled({graph.constants.at(weight_name(node)).shape.at(0)}, 0);
}

bool have_same_shapes(const Graph& one, const Graph& other) {
    return std::ranges::equal(
        one.constants, other.constants, [](const auto& left, const auto& right) {
            return left.first == right.first && left.second.shape == right.second.shape;
        });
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

std::map<std::string, int> count_readings(const Graph& graph) {
    std::map<std::string, int> readings;
    for (const std::string& output : graph.outputs) ++readings[output];
    for (const Node& node : graph.nodes) {
        for (const std::string& input : node.inputs) ++readings[input];
    }
    return readings;
}

const Node* maker_of(const Graph& graph, const std::string& tensor) {
    const auto found = std::ranges::find_if(
        graph.nodes, [&](const Node& node) { return contains(node.outputs, tensor); });
    return found == graph.nodes.end() ? nullptr : &*found;
}

std::set<std::string> index_tensors(const Graph& graph) {
    std::set<std::string> indices;
    for (const Node& node : graph.nodes) {
        if (node.is<ArgMax>() || (only_moves(node.op) && indices.contains(node.inputs[0])))
            indices.insert(node.outputs[0]);
    }
    return indices;
}

std::string unused_tensor_name(const Graph& graph, const std::string& wanted) {
    std::string name = wanted;
    for (int number = 2; has_tensor(graph, name); ++number)
        name = fmt::format("{}_{}", wanted, number);
    return name;
}

}  // namespace espalier
