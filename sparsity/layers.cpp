#include "sparsity/layers.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.h"
#include "graph/layer_names.h"
#include "graph/patches.h"
#include "graph/rewrite.h"
#include "graph/sharing.h"

namespace espalier {
namespace {

using NameSet = std::set<std::string>;

/// The jacinto rule takes a convolution with this many inputs or outputs for a wide one.
constexpr std::int64_t jacinto_wide_channels = 32;

bool holds_any(const NameSet& set, const std::vector<std::string>& names) {
    return std::ranges::any_of(names, [&](const std::string& name) { return set.contains(name); });
}

/// The layers with no weights anywhere before them.
NameSet first_layers(const Graph& graph) {
    NameSet layers;
    NameSet after_weights;
    for (const Node& node : graph.nodes) {
        const bool follows_weights = holds_any(after_weights, node.inputs);
        if (has_learnt_weights(graph, node) && !follows_weights) layers.insert(node.name);
        if (has_learnt_weights(graph, node) || follows_weights) {
            after_weights.insert(node.outputs.begin(), node.outputs.end());
        }
    }
    return layers;
}

/// The layers that reach an output by a path with no further weights.
NameSet last_layers(const Graph& graph) {
    NameSet layers;
    NameSet before_output(graph.outputs.begin(), graph.outputs.end());
    for (std::size_t left = graph.nodes.size(); left > 0; --left) {
        const Node& node = graph.nodes[left - 1];
        if (!holds_any(before_output, node.outputs)) continue;
        if (has_learnt_weights(graph, node)) {
            layers.insert(node.name);
        } else {
            before_output.insert(node.inputs.begin(), node.inputs.end());
        }
    }
    return layers;
}

/// A shared weight is planned with its first layer, so what holds for any of them holds for that.
NameSet with_owners(const Graph& graph, NameSet layers) {
    for (const Node& node : graph.nodes) {
        if (layers.contains(node.name)) layers.insert(weight_owner(graph, node).name);
    }
    return layers;
}

NameSet named_layers(const Graph& graph, std::string_view key,
                     const std::vector<std::string>& entries) {
    std::vector<std::string> names;
    std::vector<const Node*> nodes;
    for (const Node& node : graph.nodes) {
        if (!has_learnt_weights(graph, node)) continue;
        names.push_back(node.name);
        nodes.push_back(&node);
    }
    NameSet layers;
    for (const std::string& entry : entries) {
        const std::vector<std::string> found = layers_matching(entry, nodes);
        if (found.empty()) {
            throw InputError("{}: '{}' matches no convolution or linear layer\n  {}", key, entry,
                             names.empty()
                                 ? "the model has none"
                                 : fmt::format("the nearest is '{}'", nearest_word(entry, names)));
        }
        layers.insert(found.begin(), found.end());
    }
    return with_owners(graph, std::move(layers));
}

PlannedLayer describe(const Node& node, const Shape& weight) {
    return {.name = node.name,
            .weight = weight_name(node),
            .outputs = weight.at(0),
            .filter_size = element_count(weight) / weight.at(0),
            .groups = groups_of(node.op),
            .inputs = weight.at(1)};
}

bool feeds_softmax(const Graph& graph, const Node& node, bool softmax_loss) {
    if (softmax_loss && is_output(graph, node.outputs[0])) return true;
    const Node* reader = sole_reader(graph, node.outputs[0]);
    return reader != nullptr && reader->is<Softmax>();
}

void apply_jacinto_rule(const Node& node, const Shape& weight, PlannedLayer& layer) {
    const bool many_inputs = weight.at(1) * layer.groups >= jacinto_wide_channels;
    const bool many_outputs = layer.outputs >= jacinto_wide_channels;
    const Shape kernel(weight.begin() + 2, weight.end());
    if (!node.is<Conv>()) {
        layer.skip_reason = node.is<Linear>() ? "jacinto prunes no linear layer"
                                              : "jacinto prunes no deconvolution";
    } else if (std::ranges::min(kernel) <= 2) {
        layer.skip_reason = fmt::format("jacinto prunes no {} kernel", format_shape(kernel));
    } else if (layer.groups >= layer.outputs) {
        layer.skip_reason = "jacinto needs fewer groups than outputs";
    } else if (!many_inputs && !many_outputs) {
        layer.skip_reason =
            fmt::format("jacinto needs {} inputs or outputs", jacinto_wide_channels);
    } else if (many_inputs != many_outputs) {
        layer.factor_scale = 0.5;
    }
}

std::map<std::string, double> own_targets(const Graph& graph, const SparsitySettings& settings) {
    std::map<std::string, double> targets;
    for (const LayerTarget& entry : settings.layers) {
        for (const std::string& name : named_layers(graph, "layers", {entry.layers}))
            targets[name] = entry.target;
    }
    return targets;
}

void apply_runs(const Pattern& pattern, PlannedLayer& layer) {
    if (layer.inputs % pattern.run == 0) {
        layer.own_target = pattern.fixed_sparsity();
    } else {
        layer.indivisible = true;
        layer.skip_reason = fmt::format("{} does not divide its {} input channels{}", pattern.run,
                                        layer.inputs, layer.groups > 1 ? " a group" : "");
    }
}

}  // namespace

std::vector<PlannedLayer> choose_layers(const Graph& graph, const SparsitySettings& settings,
                                        bool softmax_loss) {
    const NameSet included = named_layers(graph, "include", settings.include);
    const NameSet excluded = named_layers(graph, "exclude", settings.exclude);
    const std::map<std::string, double> targets = own_targets(graph, settings);
    const NameSet first = with_owners(graph, first_layers(graph));
    const NameSet last = with_owners(graph, last_layers(graph));
    const bool jacinto = settings.preset == Preset::jacinto;

    std::vector<PlannedLayer> layers;
    for (const Node& node : graph.nodes) {
        if (!has_learnt_weights(graph, node)) continue;
        const Shape& weight = graph.constants.at(weight_name(node)).shape;
        PlannedLayer layer = describe(node, weight);
        const auto own = targets.find(node.name);
        layer.borrows = borrows_weight(graph, node);
        if (layer.borrows) {
            layer.skip_reason =
                fmt::format("shares the weights of {}", weight_owner(graph, node).name);
        } else if (excluded.contains(node.name)) {
            layer.skip_reason = excluded_by_name;
        } else if (own != targets.end()) {
            layer.own_target = own->second;
            if (own->second == 0) layer.skip_reason = "its target is 0";
        } else if (!included.empty() && !included.contains(node.name)) {
            layer.skip_reason = "not included";
        } else if (jacinto) {
            apply_jacinto_rule(node, weight, layer);
        } else if (included.empty()) {
            if (first.contains(node.name)) {
                layer.skip_reason = "first layer";
            } else if (last.contains(node.name)) {
                layer.skip_reason = "last layer before an output";
            } else if (layer.depthwise()) {
                layer.skip_reason = "depthwise";
            }
        }
        if (layer.pruned() && settings.pattern.kind == Pattern::n_of_m)
            apply_runs(settings.pattern, layer);
        layer.counted =
            jacinto ? node.is<Conv>() && !layer.borrows && !feeds_softmax(graph, node, softmax_loss)
                    : layer.pruned();
        layers.push_back(std::move(layer));
    }
    return layers;
}

std::vector<double> batch_norm_gains(const Graph& graph, const PlannedLayer& layer) {
    const auto node = std::ranges::find(graph.nodes, layer.name, &Node::name);
    const Node* next = node == graph.nodes.end() ? nullptr : sole_reader(graph, node->outputs[0]);
    std::vector<double> gains(layer.outputs, 1);
    if (next != nullptr && next->is<BatchNorm>()) gains = channel_scaling(graph, *next).scale;
    for (double& gain : gains) gain = std::abs(gain);
    return gains;
}

}  // namespace espalier
