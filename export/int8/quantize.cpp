#include "export/int8/quantize.h"

#include <algorithm>
#include <cmath>

#include "export/int8/balance.h"
#include "export/int8/observations.h"
#include "export/int8/round_weights.h"
#include "export/int8/rounded_tensors.h"
#include "export/int8/ties.h"
#include "graph/quantization.h"
#include "graph/sharing.h"

namespace espalier {
namespace {

/// A channel that is stretched stays this much narrower than the widest, since other data may drive
/// it further than the calibration's did.
constexpr double stretch_headroom = 4;
constexpr double most_stretch = 1 << 12;

std::vector<Node>::iterator position_of(Graph& graph, const Node& node) {
    return graph.nodes.begin() + (&node - graph.nodes.data());
}

/// Adds a node that reads the output of `maker`, and takes over that tensor's name and readers.
Node& append_to(Graph& graph, const Node& maker, const std::string& name, const Operator& op) {
    const auto position = position_of(graph, maker);
    const std::string output = maker.outputs[0];
    position->outputs[0] = unused_tensor_name(graph, name + ".input");
    return *graph.nodes.insert(position + 1, {name, op, position->outputs, {output}});
}

/// A power of two for each channel, which brings the narrow ones nearer to the widest.
std::vector<float> stretches_for(const std::vector<Bounds>& ranges) {
    const auto reach = [](const Bounds& range) { return std::max(-range.low, range.high); };
    float widest = 0;
    for (const Bounds& range : ranges) widest = std::max(widest, reach(range));
    std::vector<float> stretches;
    for (const Bounds& range : ranges) {
        const double room = reach(range) > 0 ? widest / stretch_headroom / reach(range) : 1;
        stretches.push_back(static_cast<float>(
            std::exp2(std::floor(std::log2(std::clamp(room, 1.0, most_stretch))))));
    }
    return stretches;
}

/// Multiplies each filter by its stretch, and adds a layer that undoes it. Returns the name of the
/// tensor between the two.
std::string stretch_channels(Graph& graph, const Node& conv, std::vector<float> stretches) {
    multiply_filters(graph, conv, stretches);
    Shape shape(graph.constants.at(weight_name(conv)).shape.size(), 1);
    shape[1] = std::ssize(stretches);
    for (float& stretch : stretches) stretch = 1 / stretch;
    const std::string name = unused_layer_name(graph, conv.name + ".rescale");
    const std::string factors = unused_tensor_name(graph, name + ".factors");
    graph.constants[factors] = {shape, std::move(stretches)};
    Node& product = append_to(graph, conv, name, Binary{Binary::mul});
    product.inputs.push_back(factors);
    return product.inputs[0];
}

/// A last convolution's largest values are the model's answers, so none is clipped. Its channels
/// may be in different units, such as pixels and scores, and one grid would wipe out the narrow
/// ones.
void choose_last_grid(Graph& graph, std::string tensor, const std::vector<Bounds>& ranges,
                      GridForm form, Grids& grids) {
    const std::vector<float> stretches = stretches_for(ranges);
    if (std::ranges::any_of(stretches, [](float stretch) { return stretch > 1; }))
        tensor = stretch_channels(graph, *maker_of(graph, tensor), stretches);
    Bounds all{0, 0};
    for (std::size_t c = 0; c < ranges.size(); ++c)
        all = hull_of(all, {ranges[c].low * stretches[c], ranges[c].high * stretches[c]});
    const Node* next = sole_reader(graph, tensor);
    if (const auto clamp = next != nullptr ? clamp_of(*next) : std::nullopt)
        all = {std::max(all.low, clamp->low), std::min(all.high, clamp->high)};
    grids[tensor] = grid_spanning(all, form);
}

/// A grid that starts at 0 does a ReLU's work. With the ReLU gone, a runtime finds the layer before
/// it between a DequantizeLinear and a QuantizeLinear, which is what it has integer kernels for.
void drop_implied_clamps(Graph& graph, Grids& grids) {
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
        std::string& output = graph.nodes[i].outputs[0];
        while (grids.contains(output)) {
            const ByteGrid grid = grids.at(output);
            const Node* next = sole_reader(graph, output);
            const auto clamp = next != nullptr ? clamp_of(*next) : std::nullopt;
            // An output of the graph is rounded only if a convolution makes it.
            if (!clamp || !grid.implies(*clamp) ||
                (is_output(graph, next->outputs[0]) && !graph.nodes[i].is<Conv>()) ||
                grids.try_emplace(next->outputs[0], grid).first->second != grid)
                break;
            grids.erase(output);
            output = next->outputs[0];
            graph.nodes.erase(position_of(graph, *next));
        }
    }
}

/// A bias has the scale of a product of an input and a weight. So a filter of zeros, or nearly,
/// takes whatever scale lets its bias fit.
std::vector<float> weight_scales(const Graph& graph, const Node& layer, float input_scale,
                                 int highest_level, const Quantization& settings) {
    const Tensor& weight = graph.constants.at(weight_name(layer));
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
    make_room(weight.values, highest_level);
    make_room(bias_or_zeros(graph, layer).values,
              static_cast<double>(input_scale) * largest_bias_level / 2);

    std::vector<float> scales;
    for (const double least : needed) {
        const double scale = least == 0 ? 1 : std::max<double>(least, least_scale);
        scales.push_back(
            static_cast<float>(settings.power_of_two ? power_of_two_above(scale) : scale));
    }
    return scales;
}

/// Rounds the weights, and moves the mean of the error that this makes into the bias. A weight that
/// `is_shared` is rounded alike in each of its layers, so that the file still holds it once.
void quantize_layer(Graph& graph, Node& layer, const Grids& grids, const PatchMoments& inputs,
                    bool is_shared, const Quantization& settings) {
    const int highest_level =
        settings.weight_bits < 8 ? largest_safe_weight_level : ByteGrid::centre - 1;
    const float input_scale = grids.at(layer.inputs[0]).scale;
    std::vector<float> scales = weight_scales(graph, layer, input_scale, highest_level, settings);
    const auto output = grids.find(layer.outputs[0]);
    if (output != grids.end() && !settings.power_of_two && !is_shared) {
        for (float& scale : scales)
            scale = tie_free_weight_scale(scale, input_scale, output->second.scale);
    }
    Tensor& weight = graph.constants.at(weight_name(layer));
    const Tensor exact = weight;
    if (inputs.patches() > 0 && !is_shared) {
        round_with_feedback(weight, scales, highest_level, inputs);
    } else {
        round_to_nearest(weight, scales);
    }
    graph.scales[weight_name(layer)] = scales;

    Tensor bias = bias_or_zeros(graph, layer);
    if (inputs.patches() > 0) {
        const std::vector<double> errors = mean_output_error(exact, weight, inputs);
        for (std::size_t m = 0; m < errors.size(); ++m)
            bias.values[m] += static_cast<float>(errors[m]);
    }
    for (float& scale : scales) scale *= input_scale;
    round_to_nearest(bias, scales);
    if (layer.inputs.size() < 3)
        layer.inputs.push_back(unused_tensor_name(graph, layer.name + ".bias"));
    graph.constants[layer.inputs[2]] = std::move(bias);
    graph.scales[layer.inputs[2]] = std::move(scales);
}

/// The layers whose weight another layer has too.
std::set<std::string> layers_sharing_weights(const Graph& graph) {
    std::set<std::string> names;
    for (const Node& node : graph.nodes) {
        if (borrows_weight(graph, node)) names.insert({node.name, weight_owner(graph, node).name});
    }
    return names;
}

/// For each of the `last` tensors, its channels' ranges over all the layers that have its weight.
/// Those are then stretched alike.
std::map<std::string, std::vector<Bounds>> last_ranges(const Graph& graph,
                                                       const std::set<std::string>& last,
                                                       const Observations& seen) {
    std::map<std::string, std::vector<Bounds>> all;
    for (const std::string& tensor : last) {
        std::vector<Bounds>& ranges = all[tensor] = seen.ranges(tensor);
        for (const std::string& other : last) {
            if (weight_name(*maker_of(graph, other)) != weight_name(*maker_of(graph, tensor)))
                continue;
            std::ranges::transform(ranges, seen.ranges(other), ranges.begin(), hull_of);
        }
    }
    return all;
}

/// Puts the node that rounds `tensor` after its maker, and before all its readers. An output of the
/// graph stays unrounded, unless a convolution makes it.
void round_activation(Graph& graph, const std::string& tensor, const ByteGrid& grid) {
    const Node* maker = maker_of(graph, tensor);
    const std::string name =
        unused_layer_name(graph, (maker != nullptr ? maker->name : tensor) + ".int8");
    if (maker != nullptr && maker->is<Conv>() && is_output(graph, tensor)) {
        append_to(graph, *maker, name, grid.rounding());
        return;
    }
    for (Node& reader : graph.nodes) std::ranges::replace(reader.inputs, tensor, name);
    graph.nodes.insert(maker != nullptr ? position_of(graph, *maker) + 1 : graph.nodes.begin(),
                       {name, grid.rounding(), {tensor}, {name}});
}

}  // namespace

Graph quantize(Graph graph, const Observations& seen, const Quantization& settings,
               const std::set<std::string>& unrounded) {
    const GridForm form{settings.symmetric, settings.power_of_two};
    RoundedTensors rounded = rounded_tensors(graph);
    std::erase_if(rounded.sources,
                  [&](const auto& entry) { return unrounded.contains(entry.second); });
    std::erase_if(rounded.last, [&](const std::string& tensor) {
        return !rounded.sources.contains(maker_of(graph, tensor)->inputs[0]);
    });
    const std::set<std::string> sharing = layers_sharing_weights(graph);
    const auto last = last_ranges(graph, rounded.last, seen);
    const Copies copies = separate_constants(graph);
    Grids grids;
    for (const auto& [tensor, source] : rounded.sources)
        grids[tensor] = seen.histogram(source).best_grid(form);
    if (!settings.power_of_two) make_joins_tie_free(graph, rounded.sources, grids);
    for (const auto& [tensor, ranges] : last) choose_last_grid(graph, tensor, ranges, form, grids);
    drop_implied_clamps(graph, grids);
    for (Node& node : graph.nodes) {
        if (!has_learnt_weights(graph, node) || !rounded.sources.contains(node.inputs[0])) continue;
        quantize_layer(graph, node, grids, seen.patches(node), sharing.contains(node.name),
                       settings);
    }
    for (const auto& [tensor, grid] : grids) round_activation(graph, tensor, grid);
    rejoin_constants(graph, copies);
    return graph;
}

}  // namespace espalier
