#include "sparsity/masks.h"

#include <algorithm>
#include <set>

#include "base/error.h"

namespace espalier {

Masks masks_from_zeros(const Graph& graph) {
    Masks masks;
    for (const Node& node : graph.nodes) {
        if (!has_learnt_weights(graph, node)) continue;
        const Tensor& weight = graph.constants.at(weight_name(node));
        if (count_zeros(weight) == 0) continue;
        Mask& mask = masks[weight_name(node)];
        mask.reserve(weight.values.size());
        for (const float value : weight.values) mask.push_back(value == 0 ? 0 : 1);
    }
    return masks;
}

void apply_masks(const Masks& masks, Graph& graph) {
    for (const auto& [name, mask] : masks) {
        std::vector<float>& weights = graph.constants.at(name).values;
        for (std::size_t i = 0; i < mask.size(); ++i) {
            if (mask[i] == 0) weights[i] = 0;
        }
    }
}

void check_masks(const Graph& graph, const Masks& masks) {
    std::set<std::string> weights;
    for (const Node& node : graph.nodes) {
        if (has_weights(node)) weights.insert(weight_name(node));
    }
    for (const auto& [name, mask] : masks) {
        if (!weights.contains(name)) throw InputError("mask '{}' belongs to no weight", name);
        const std::size_t size = graph.constants.at(name).values.size();
        if (mask.size() != size) {
            throw InputError("mask '{}' has {} entries for {} weights", name, mask.size(), size);
        }
        if (std::ranges::any_of(mask, [](std::uint8_t live) { return live > 1; })) {
            throw InputError("mask '{}' holds a value other than 0 and 1", name);
        }
    }
}

}  // namespace espalier
