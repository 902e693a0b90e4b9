#include "trainer/selection.h"

#include "base/error.h"
#include "graph/layer_names.h"

namespace espalier {
namespace {

std::set<std::string> layers_named(const Graph& graph, std::string_view key,
                                   const std::vector<std::string>& patterns) {
    std::vector<std::string> names;
    std::vector<const Node*> nodes;
    for (const Node& node : graph.nodes) {
        names.push_back(node.name);
        nodes.push_back(&node);
    }
    std::set<std::string> layers;
    for (const std::string& pattern : patterns) {
        const std::vector<std::string> found = layers_matching(pattern, nodes);
        if (found.empty()) {
            throw InputError("{}: '{}' matches no layer\n  the nearest is '{}'{}", key, pattern,
                             nearest_word(pattern, names),
                             graph.scales.empty()
                                 ? ""
                                 : "; in int8, batch norms and ReLUs are part of other layers");
        }
        layers.insert(found.begin(), found.end());
    }
    return layers;
}

std::set<std::string> frozen_layers(const Graph& graph, const std::vector<std::string>& patterns) {
    std::set<std::string> frozen = layers_named(graph, "freeze", patterns);
    for (const Node& node : graph.nodes) {
        if (!frozen.contains(node.name) || !has_weights(node)) continue;
        const Node* next = sole_reader(graph, node.outputs[0]);
        if (next != nullptr && next->is<BatchNorm>()) frozen.insert(next->name);
    }
    return frozen;
}

void apply(const Graph& graph, const Multipliers& entry, Selection& selection) {
    const std::set<std::string> layers = layers_named(graph, "multipliers", entry.layers);
    for (const Node& node : graph.nodes) {
        if (!layers.contains(node.name)) continue;
        for (std::size_t i = 1; i < node.inputs.size(); ++i) {
            const auto found = selection.trained.find(node.inputs[i]);
            const ParameterKind kind = i == 1 ? ParameterKind::weight : ParameterKind::bias;
            if (found == selection.trained.end() ||
                (entry.parameters != ParameterKind::all && entry.parameters != kind))
                continue;
            ParameterRates& rates = found->second;
            rates = {static_cast<float>(entry.lr_mult.value_or(rates.lr_mult)),
                     static_cast<float>(entry.decay_mult.value_or(rates.decay_mult))};
        }
    }
}

}  // namespace

Selection select_parameters(const Graph& graph, const StageSettings& settings) {
    const std::set<std::string> frozen = frozen_layers(graph, settings.freeze);
    Selection selection;
    for (const Node& node : graph.nodes) {
        if (node.is<BatchNorm>() && (frozen.contains(node.name) || settings.loss == Loss::match))
            selection.fixed_norms.insert(node.name);
        if (frozen.contains(node.name)) continue;
        for (const std::string& name : inputs_with(graph, node, Role::parameter))
            selection.trained[name] = {};
    }
    // A weight that a frozen layer shares with others is frozen for them all.
    for (const Node& node : graph.nodes) {
        if (!frozen.contains(node.name)) continue;
        for (const std::string& name : node.inputs) selection.trained.erase(name);
    }
    for (const Multipliers& entry : settings.optimizer.multipliers) apply(graph, entry, selection);
    for (auto& [name, rates] : selection.trained) {
        if (const auto scale = settings.rate_scales.find(name); scale != settings.rate_scales.end())
            rates.lr_mult *= static_cast<float>(scale->second);
    }
    std::erase_if(selection.trained, [](const auto& entry) { return entry.second.lr_mult == 0; });
    return selection;
}

}  // namespace espalier
