#include "graph/sharing.h"

#include <algorithm>
#include <tuple>

#include "graph/patches.h"

namespace espalier {
namespace {

bool has_learnt_constants(const Graph& graph, const Node& node) {
    return node.inputs.size() > 1 && role_of(graph, node, 1) == Role::parameter;
}

bool stored_alike(const Graph& graph, const std::string& one, const std::string& other) {
    const auto scales = [&](const std::string& name) {
        return graph.scales.contains(name) ? graph.scales.at(name) : std::vector<float>();
    };
    return graph.constants.at(one) == graph.constants.at(other) && scales(one) == scales(other);
}

}  // namespace

Copies separate_constants(Graph& graph) {
    Copies copies;
    std::set<std::string> taken;
    for (Node& node : graph.nodes) {
        for (std::string& input : node.inputs) {
            if (!graph.constants.contains(input) || taken.insert(input).second) continue;
            const std::string copy = unused_tensor_name(graph, input);
            graph.constants[copy] = graph.constants.at(input);
            if (graph.scales.contains(input)) graph.scales[copy] = graph.scales.at(input);
            copies[copy] = input;
            input = copy;
        }
    }
    return copies;
}

void rejoin_constants(Graph& graph, const Copies& copies) {
    // The original, the kind of layer, its groups, the input's place and, after it, the weight.
    using Use = std::tuple<std::string, std::size_t, std::int64_t, std::size_t, std::string>;
    std::map<Use, std::vector<std::string>> kept;
    for (Node& node : graph.nodes) {
        if (!has_learnt_constants(graph, node)) continue;
        for (std::size_t i = 1; i < node.inputs.size(); ++i) {
            std::string& name = node.inputs[i];
            std::vector<std::string>& earlier =
                kept[{copies.contains(name) ? copies.at(name) : name, node.op.index(),
                      groups_of(node.op), i, i > 1 ? node.inputs[1] : ""}];
            const auto same = std::ranges::find_if(earlier, [&](const std::string& other) {
                return stored_alike(graph, name, other);
            });
            if (same == earlier.end()) {
                earlier.push_back(name);
            } else if (*same != name) {
                graph.constants.erase(name);
                graph.scales.erase(name);
                name = *same;
            }
        }
    }
}

const Node& weight_owner(const Graph& graph, const Node& node) {
    if (!has_learnt_constants(graph, node)) return node;
    return *std::ranges::find_if(graph.nodes, [&](const Node& other) {
        return other.op.index() == node.op.index() && other.inputs.size() > 1 &&
               other.inputs[1] == node.inputs[1];
    });
}

bool borrows_weight(const Graph& graph, const Node& node) {
    return weight_owner(graph, node).name != node.name;
}

}  // namespace espalier
