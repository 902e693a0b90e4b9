#include "graph/rewrite.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <span>

#include "base/error.h"
#include "graph/ports.h"

namespace espalier {
namespace {

void absorb(Graph& graph, Node& node, const Node& batch_norm) {
    const ChannelScaling scaling = channel_scaling(graph, batch_norm);
    Tensor bias = bias_or_zeros(graph, node);
    Tensor& weight = graph.constants.at(weight_name(node));
    const std::size_t filter_size = weight.values.size() / bias.values.size();
    for (std::size_t i = 0; i < weight.values.size(); ++i) {
        float& value = weight.values[i];
        if (value != 0) value = static_cast<float>(value * scaling.scale[i / filter_size]);
    }
    for (std::size_t m = 0; m < bias.values.size(); ++m) {
        bias.values[m] = static_cast<float>(bias.values[m] * scaling.scale[m] + scaling.shift[m]);
    }
    if (node.inputs.size() < 3)
        node.inputs.push_back(unused_tensor_name(graph, node.name + ".bias"));
    graph.constants[node.inputs[2]] = std::move(bias);
}

bool has_same_constants(const Node& one, const Node& other) {
    return std::ranges::equal(std::span(one.inputs).subspan(1), std::span(other.inputs).subspan(1));
}

/// Folds the batch norms after all the layers that have `weight`, if that leaves them sharing it.
bool fold_into(Graph& graph, const std::string& weight) {
    std::vector<Node*> layers;
    std::vector<const Node*> norms;
    for (Node& node : graph.nodes) {
        if (!has_weights(node) || weight_name(node) != weight) continue;
        const Node* next = sole_reader(graph, node.outputs[0]);
        if (next == nullptr || !next->is<BatchNorm>()) return false;
        layers.push_back(&node);
        norms.push_back(next);
        if (!has_same_constants(node, *layers[0]) || next->op != norms[0]->op ||
            !has_same_constants(*next, *norms[0]))
            return false;
    }
    absorb(graph, *layers[0], *norms[0]);
    std::set<std::string> folded;
    for (std::size_t i = 0; i < layers.size(); ++i) {
        layers[i]->inputs = {layers[i]->inputs[0], weight, layers[0]->inputs[2]};
        layers[i]->outputs = norms[i]->outputs;
        folded.insert(norms[i]->outputs[0]);
    }
    std::erase_if(graph.nodes, [&](const Node& node) {
        return node.is<BatchNorm>() && folded.contains(node.outputs[0]);
    });
    return true;
}

std::string tensor_called(const Graph& graph, const std::string& name) {
    if (maker_of(graph, name) != nullptr) return name;
    std::vector<std::string> known;
    for (const Node& node : graph.nodes) {
        if (node.name == name || (node.alias == name && !name.empty())) return node.outputs[0];
        known.insert(known.end(), {node.outputs[0], node.name});
    }
    throw InputError("no layer makes a tensor called '{}'\n  the nearest name is '{}'", name,
                     nearest_word(name, known));
}

}  // namespace

void remove_unused(Graph& graph) {
    std::set<std::string> needed(graph.outputs.begin(), graph.outputs.end());
    const auto is_needed = [&](const std::string& name) { return needed.contains(name); };
    for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
        if (std::ranges::any_of(node->outputs, is_needed))
            needed.insert(node->inputs.begin(), node->inputs.end());
    }
    std::erase_if(graph.nodes,
                  [&](const Node& node) { return std::ranges::none_of(node.outputs, is_needed); });
    std::erase_if(graph.constants,
                  [&](const auto& constant) { return !is_needed(constant.first); });
}

void cut_at(Graph& graph, const std::vector<std::string>& names) {
    graph.outputs.clear();
    for (const std::string& name : names) {
        const std::string tensor = tensor_called(graph, name);
        if (is_output(graph, tensor)) throw InputError("the output '{}' is named twice", name);
        graph.outputs.push_back(tensor);
    }
    remove_unused(graph);
    const std::map<std::string, int> readings = count_readings(graph);
    std::erase_if(graph.inputs, [&](const Input& input) { return !readings.contains(input.name); });
    drop_tail(graph);
}

Graph bypassing(Graph graph, bool (*chosen)(const Node&)) {
    for (Node& node : graph.nodes) {
        if (!chosen(node)) continue;
        node.op = Identity{};
        for (Node& reader : graph.nodes)
            std::ranges::replace(reader.inputs, node.outputs[0], node.inputs[0]);
    }
    remove_unused(graph);
    return graph;
}

Graph without_values(Graph graph) {
    constexpr std::size_t most_kept = 1024;
    for (auto& constant : graph.constants) {
        if (constant.second.values.size() > most_kept)
            constant.second.values = std::vector<float>();
    }
    return graph;
}

ChannelScaling channel_scaling(const Graph& graph, const Node& batch_norm) {
    const auto values = [&](std::size_t input) -> const std::vector<float>& {
        return graph.constants.at(batch_norm.inputs.at(input)).values;
    };
    const double epsilon = std::get<BatchNorm>(batch_norm.op).epsilon;
    ChannelScaling scaling;
    for (std::size_t c = 0; c < values(1).size(); ++c) {
        const double scale = values(1)[c] / std::sqrt(values(4)[c] + epsilon);
        scaling.scale.push_back(scale);
        scaling.shift.push_back(values(2)[c] - values(3)[c] * scale);
    }
    return scaling;
}

void fold_batch_norm(Graph& graph) {
    std::vector<std::string> weights;
    for (const Node& node : graph.nodes) {
        if (has_learnt_weights(graph, node)) weights.push_back(weight_name(node));
    }
    for (const std::string& weight : weights) {
        while (fold_into(graph, weight)) {
        }
    }
    remove_unused(graph);
}

void flush_denormal_weights(Graph& graph) {
    for (const Node& node : graph.nodes) {
        if (!has_weights(node)) continue;
        for (float& value : graph.constants.at(weight_name(node)).values) {
            value = std::abs(value) < std::numeric_limits<float>::min() ? 0 : value;
        }
    }
}

}  // namespace espalier
