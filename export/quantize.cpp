#include "export/quantize.h"

#include <algorithm>
#include <cmath>

#include "graph/quantization.h"

namespace espalier {
namespace {

constexpr double highest_weight_level = 127;

/// Whether each of its values is one of its input's, or 0.
bool keeps_values(const Node& node) {
    const auto* resize = std::get_if<Resize>(&node.op);
    const auto* pad = std::get_if<Pad>(&node.op);
    return only_moves(node.op) || node.is<MaxPool>() || node.is<MedianPool>() ||
           node.is<GlobalMaxPool>() || node.is<GlobalMedianPool>() ||
           (resize != nullptr && resize->mode == Resize::nearest) ||
           (pad != nullptr && pad->value == 0);
}

/// The output of a ReLU or Clip that alone reads the node, or else the node's own. What that cuts
/// off needs no levels, and rounding on both sides of it gives what rounding once does. A runtime
/// picks an integer kernel only for a layer whose own output is rounded.
const std::string& after_clamp(const Graph& graph, const Node& node) {
    const Node* reader = sole_reader(graph, node.outputs[0]);
    const auto* unary = reader != nullptr ? std::get_if<Unary>(&reader->op) : nullptr;
    const bool clamps = reader != nullptr && (reader->is<Relu>() ||
                                              (unary != nullptr && unary->function == Unary::clip));
    return (clamps ? *reader : node).outputs[0];
}

/// Each tensor that is rounded, and the one that its scale comes from.
std::map<std::string, std::string> scale_sources(const Graph& graph) {
    std::set<std::string> before_weights;
    for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
        if (!has_learnt_weights(graph, *node) && !before_weights.contains(node->outputs[0]))
            continue;
        for (const std::string& name : inputs_with(graph, *node, Role::activation))
            before_weights.insert(name);
    }
    std::map<std::string, std::string> sources;
    for (const Input& input : graph.inputs) {
        if (before_weights.contains(input.name)) sources[input.name] = input.name;
    }
    const std::set<std::string> indices = index_tensors(graph);
    for (const Node& node : graph.nodes) {
        const std::string& output = node.outputs[0];
        if (!before_weights.contains(output) || indices.contains(output)) continue;
        const auto inherited = keeps_values(node) ? sources.find(node.inputs[0]) : sources.end();
        sources[output] = inherited != sources.end() ? inherited->second : after_clamp(graph, node);
    }
    return sources;
}

void round_constant(Graph& graph, const std::string& name, std::vector<float> scales) {
    std::vector<float>& values = graph.constants.at(name).values;
    const std::size_t run = values.size() / scales.size();
    for (std::size_t i = 0; i < values.size(); ++i) {
        const float level = std::nearbyint(values[i] / scales[i / run]);
        values[i] = level == 0 ? 0 : level * scales[i / run];
    }
    graph.scales[name] = std::move(scales);
}

/// A bias has the scale of a product of an input and a weight. So a filter of zeros, or nearly,
/// takes whatever scale lets its bias fit.
void quantize_layer(Graph& graph, const Node& layer, float input_scale,
                    const Quantization& settings) {
    const Tensor& weight = graph.constants.at(weight_name(layer));
    const Tensor bias = bias_or_zeros(graph, layer);
    const auto* transposed = std::get_if<ConvTranspose>(&layer.op);
    const bool per_channel =
        settings.per_channel && (transposed == nullptr || transposed->groups == 1);

    std::vector<double> needed(per_channel ? weight.shape[0] : 1);
    const auto make_room = [&](const std::vector<float>& values, double levels) {
        for (std::size_t i = 0; i < values.size(); ++i) {
            double& scale = needed[i / (values.size() / needed.size())];
            scale = std::max(scale, std::abs(values[i]) / levels);
        }
    };
    make_room(weight.values, highest_weight_level);
    make_room(bias.values, static_cast<double>(input_scale) * largest_bias_level / 2);

    std::vector<float> scales;
    std::vector<float> bias_scales;
    for (const double least : needed) {
        const double scale = least == 0 ? 1 : std::max<double>(least, least_scale);
        scales.push_back(
            static_cast<float>(settings.power_of_two ? power_of_two_above(scale) : scale));
        bias_scales.push_back(scales.back() * input_scale);
    }
    round_constant(graph, weight_name(layer), scales);
    if (layer.inputs.size() > 2) round_constant(graph, layer.inputs[2], bias_scales);
}

/// Puts the node that rounds `tensor` after its maker, and before all its readers.
void round_activation(Graph& graph, const std::string& tensor, float scale) {
    const Node* maker = maker_of(graph, tensor);
    std::string name = (maker != nullptr ? maker->name : tensor) + ".int8";
    while (unused_tensor_name(graph, name) != name ||
           std::ranges::count(graph.nodes, name, &Node::name) > 0)
        name += '_';
    for (Node& reader : graph.nodes) std::ranges::replace(reader.inputs, tensor, name);
    graph.nodes.insert(
        graph.nodes.begin() + (maker != nullptr ? maker - graph.nodes.data() + 1 : 0),
        {name, Unary{Unary::quantize, scale, lowest_int8_level}, {tensor}, {name}});
}

}  // namespace

std::vector<std::string> tensors_to_calibrate(const Graph& graph) {
    std::set<std::string> tensors;
    for (const auto& entry : scale_sources(graph)) tensors.insert(entry.second);
    return {tensors.begin(), tensors.end()};
}

Graph quantize(Graph graph, const std::map<std::string, Histogram>& seen,
               const Quantization& settings) {
    std::map<std::string, float> scales;
    for (const auto& [tensor, source] : scale_sources(graph))
        scales[tensor] = seen.at(source).best_scale(settings.power_of_two);
    for (const Node& node : graph.nodes) {
        if (has_learnt_weights(graph, node) && scales.contains(node.inputs[0]))
            quantize_layer(graph, node, scales.at(node.inputs[0]), settings);
    }
    for (const auto& [tensor, scale] : scales) round_activation(graph, tensor, scale);
    return graph;
}

}  // namespace espalier
