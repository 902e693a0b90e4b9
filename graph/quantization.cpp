#include "graph/quantization.h"

#include <algorithm>
#include <cmath>

#include "graph/rewrite.h"

namespace espalier {

bool rounds(const Node& node) {
    const auto* unary = std::get_if<Unary>(&node.op);
    return unary != nullptr && unary->function == Unary::quantize;
}

bool is_quantized(const Graph& graph) {
    return !graph.scales.empty() || std::ranges::any_of(graph.nodes, rounds);
}

std::optional<Tensor> levels_of(const Graph& graph, const Node& layer, std::size_t input) {
    const auto found = graph.scales.find(layer.inputs[input]);
    if (found == graph.scales.end() || !has_weights(layer)) return std::nullopt;
    const std::vector<float>& scales = found->second;
    Tensor levels = graph.constants.at(found->first);
    // In ONNX's layout, the output channels of a grouped transposed convolution are no one axis.
    const auto* transposed = std::get_if<ConvTranspose>(&layer.op);
    const bool has_axis = input > 1 || transposed == nullptr || transposed->groups == 1;
    if (scales.size() != 1 && !(has_axis && std::ssize(scales) == levels.shape[0]))
        return std::nullopt;

    const float bound = input == 1 ? -lowest_int8_level : largest_bias_level + 1;
    const std::size_t run = levels.values.size() / scales.size();
    for (std::size_t i = 0; i < levels.values.size(); ++i) {
        float& value = levels.values[i];
        const float level = std::nearbyint(value / scales[i / run]);
        if (level * scales[i / run] != value || level < -bound || level >= bound)
            return std::nullopt;
        value = level;
    }
    return levels;
}

void drop_stale_scales(Graph& graph) {
    std::map<std::string, std::vector<float>> kept;
    for (const Node& node : graph.nodes) {
        for (std::size_t i = 1; i < node.inputs.size(); ++i) {
            if (levels_of(graph, node, i)) kept[node.inputs[i]] = graph.scales.at(node.inputs[i]);
        }
    }
    graph.scales = std::move(kept);
}

Graph without_quantization(Graph graph) {
    graph.scales.clear();
    return bypassing(std::move(graph), rounds);
}

}  // namespace espalier
