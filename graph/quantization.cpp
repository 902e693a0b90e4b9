#include "graph/quantization.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

#include "graph/rewrite.h"

namespace espalier {
namespace {

Bounds overlap_of(const Bounds& outer, const Bounds& inner) {
    return {std::clamp(inner.low, outer.low, outer.high),
            std::clamp(inner.high, outer.low, outer.high)};
}

/// What is certain of a node's output, given that of its first input.
Bounds bounds_after(const Node& node, const Bounds& input) {
    if (rounds(node)) return grid_of(std::get<Unary>(node.op)).bounds();
    if (const auto clamp = clamp_of(node); clamp && clamp->low <= clamp->high)
        return overlap_of(*clamp, input);
    if (keeps_values(node)) return {std::min(input.low, 0.0F), std::max(input.high, 0.0F)};
    return {};
}

/// Divides by `scale`, and returns whether all were whole multiples of it, within what `is_weight`
/// allows. It has no branches, since it goes over every weight as a model opens.
bool make_levels(std::span<float> values, float scale, bool is_weight) {
    constexpr float rounder = 0x1.8p23F;  // A sum this large has no fraction.
    constexpr float most = largest_bias_level;
    std::int32_t lowest = 0;
    std::int32_t highest = 0;
    std::int32_t misfits = 0;
    for (float& value : values) {
        const float shifted = value / scale + rounder;
        const float level = shifted - rounder;
        misfits +=
            static_cast<int>(level * scale != value) | static_cast<int>(std::abs(level) > most);
        const std::int32_t whole = (std::bit_cast<std::int32_t>(shifted) & 0xFFFFFF) - 0x400000;
        lowest = std::min(lowest, whole);
        highest = std::max(highest, whole);
        value = level;
    }
    return misfits == 0 && (!is_weight || highest - lowest <= ByteGrid::highest_byte);
}

}  // namespace

std::uint8_t ByteGrid::byte_of(float value) const {
    const float byte =
        (std::isnan(value) ? 0 : std::nearbyint(value / scale)) + static_cast<float>(zero_point);
    return static_cast<std::uint8_t>(std::clamp<float>(byte, 0, highest_byte));
}

bool ByteGrid::implies(const Bounds& clamp) const {
    return std::nearbyint(clamp.low / scale) <= static_cast<float>(-zero_point) &&
           std::nearbyint(clamp.high / scale) >= static_cast<float>(highest_byte - zero_point);
}

ByteGrid grid_of(const Unary& rounding) {
    return {rounding.alpha, static_cast<int>(-rounding.beta)};
}

std::optional<Bounds> clamp_of(const Node& node) {
    if (node.is<Relu>()) return Bounds{.low = 0};
    const auto* unary = std::get_if<Unary>(&node.op);
    if (unary == nullptr || unary->function != Unary::clip) return std::nullopt;
    return Bounds{unary->alpha, unary->beta};
}

bool keeps_values(const Node& node) {
    const auto* resize = std::get_if<Resize>(&node.op);
    const auto* pad = std::get_if<Pad>(&node.op);
    const auto* reduce = std::get_if<Reduce>(&node.op);
    return only_moves(node.op) || node.is<Gather>() || node.is<Expand>() ||
           (reduce != nullptr && reduce->function == Reduce::max) || node.is<MaxPool>() ||
           node.is<MedianPool>() || node.is<GlobalMaxPool>() || node.is<GlobalMedianPool>() ||
           (resize != nullptr && resize->mode == Resize::nearest) ||
           (pad != nullptr && pad->value == 0);
}

std::string unused_layer_name(const Graph& graph, std::string wanted) {
    while (unused_tensor_name(graph, wanted) != wanted ||
           std::ranges::count(graph.nodes, wanted, &Node::name) > 0)
        wanted += '_';
    return wanted;
}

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

    const std::size_t run = levels.values.size() / scales.size();
    for (std::size_t i = 0; i < scales.size(); ++i) {
        if (!make_levels({&levels.values[i * run], run}, scales[i], input == 1))
            return std::nullopt;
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

Graph with_explicit_clipping(Graph graph, bool (*chosen)(const Node&)) {
    std::map<std::string, Bounds> known;
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
        const std::string input = graph.nodes[i].inputs[0];
        const Bounds after = bounds_after(graph.nodes[i], known[input]);
        known[graph.nodes[i].outputs[0]] = after;
        if (!chosen(graph.nodes[i]) || overlap_of(after, known[input]) == known[input]) continue;

        const Node* maker = maker_of(graph, input);
        const auto clamp = maker != nullptr ? clamp_of(*maker) : std::nullopt;
        if (clamp && sole_reader(graph, input) != nullptr) {
            const Bounds both = overlap_of(after, *clamp);
            graph.nodes[maker - graph.nodes.data()].op = Unary{Unary::clip, both.low, both.high};
            continue;
        }
        const std::string name =
            unused_layer_name(graph, (maker != nullptr ? maker->name : input) + ".clip");
        graph.nodes[i].inputs = {name};
        graph.nodes.insert(graph.nodes.begin() + static_cast<std::ptrdiff_t>(i++),
                           {name, Unary{Unary::clip, after.low, after.high}, {input}, {name}});
    }
    return graph;
}

Graph without_quantization(Graph graph) {
    graph.scales.clear();
    return bypassing(with_explicit_clipping(std::move(graph), rounds), rounds);
}

}  // namespace espalier
