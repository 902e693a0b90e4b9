#include "graph/integer_layers.h"

#include <algorithm>
#include <cmath>

namespace espalier {
namespace {

std::optional<ByteGrid> grid_after(const Node& node, const std::map<std::string, ByteGrid>& grids) {
    if (rounds(node)) return grid_of(std::get<Unary>(node.op));
    const auto first = grids.find(node.inputs[0]);
    if (first == grids.end()) return {};
    const auto has_the_same = [&](const std::string& name) {
        return grids.contains(name) && grids.at(name) == first->second;
    };
    if (keeps_values(node) || node.is<Relu>() ||
        (node.is<Concat>() && std::ranges::all_of(node.inputs, has_the_same)))
        return first->second;
    return {};
}

/// Takes in the clamps and the rounding after its node, if they are there.
void find_ending(const Graph& graph, IntegerLayer& layer) {
    std::vector<const Node*> ending{sole_reader(graph, layer.node->outputs[0])};
    while (ending.back() != nullptr && clamp_of(*ending.back()))
        ending.push_back(sole_reader(graph, ending.back()->outputs[0]));
    if (ending.back() == nullptr || !rounds(*ending.back())) return;
    const ByteGrid grid = grid_of(std::get<Unary>(ending.back()->op));
    const auto level_of = [&](float value) {
        for (const Node* node : ending) {
            if (const auto clamp = clamp_of(*node))
                value = std::min(std::max(value, clamp->low), clamp->high);
        }
        return std::clamp(std::nearbyint(value / grid.scale), static_cast<float>(-grid.zero_point),
                          static_cast<float>(ByteGrid::highest_byte - grid.zero_point));
    };
    layer.limits = {level_of(-INFINITY), level_of(INFINITY)};
    layer.grid = grid;
    layer.ending = std::move(ending);
}

/// Empty if it can be in integers.
std::string obstacle_to(const Graph& graph, const IntegerLayer& layer) {
    const std::optional<Tensor> levels = levels_of(graph, *layer.node, 1);
    if (!levels) return "its weights are not bytes";
    if (layer.inputs.empty()) return "its input is not rounded";
    const auto [biases, scales, offsets] = rescaling_of(graph, layer);
    const std::size_t size = levels->values.size() / biases.size();
    for (std::size_t m = 0; m < biases.size(); ++m) {
        std::int64_t reach = 0;
        for (std::size_t i = m * size; i < (m + 1) * size; ++i)
            reach += std::abs(static_cast<std::int32_t>(levels->values[i]));
        const double most =
            static_cast<double>(reach * ByteGrid::highest_byte) + std::abs(biases[m]);
        if (!(most < 0x1p31)) return "its sums could pass 32 bits";
        if (!std::isnormal(scales[m])) return "its scales are too far apart";
    }
    return {};
}

}  // namespace

IntegerLayers find_integer_layers(const Graph& graph) {
    IntegerLayers found;
    if (graph.scales.empty()) return found;
    bool has_products = false;
    for (const Node& node : graph.nodes) {
        if (const auto grid = grid_after(node, found.grids)) found.grids[node.outputs[0]] = *grid;
        const bool adds = node.op == Operator{Binary{Binary::add}};
        if (!adds && !has_weights(node) && !node.is<GlobalAveragePool>() && !blends(node)) continue;
        IntegerLayer layer{&node};
        const std::size_t operands = adds ? 2 : 1;
        for (std::size_t i = 0; i < operands; ++i) {
            if (found.grids.contains(node.inputs[i]))
                layer.inputs.push_back(found.grids.at(node.inputs[i]));
        }
        find_ending(graph, layer);
        if (has_weights(node)) {
            if (std::string obstacle = obstacle_to(graph, layer); !obstacle.empty()) {
                found.floats_because[node.name] = std::move(obstacle);
                continue;
            }
            has_products = true;
        } else if (!layer.grid || layer.inputs.size() < operands ||
                   !(std::max(level_factor(layer, 0), level_factor(layer, operands - 1)) <
                     0x1p64F)) {
            continue;
        }
        const std::string& made = (layer.grid ? layer.ending.back() : &node)->outputs[0];
        found.layers[made] = std::move(layer);
    }
    if (!has_products) found.layers.clear();
    return found;
}

Rescaling rescaling_of(const Graph& graph, const IntegerLayer& layer) {
    const std::vector<float>& weight_scales = graph.scales.at(weight_name(*layer.node));
    const float output_scale = layer.grid ? layer.grid->scale : 1;
    Rescaling rescaling;
    const Tensor biases = bias_or_zeros(graph, *layer.node);
    for (const float bias : biases.values) {
        const std::size_t m = rescaling.biases.size();
        const float unit = layer.inputs[0].scale * weight_scales[m % weight_scales.size()];
        const float whole = std::nearbyint(bias / unit);
        // A bias that was stored as an integer is the float nearest to this product.
        const float nearest = rounded_product(whole, unit);
        rescaling.biases.push_back(whole);
        rescaling.scales.push_back(unit / output_scale);
        rescaling.offsets.push_back(std::abs(bias - nearest) <= 0x1p-22F * std::abs(bias)
                                        ? 0
                                        : (bias - nearest) / output_scale);
    }
    return rescaling;
}

bool blends(const Node& node) {
    return node.is<AveragePool>() || (node.is<Resize>() && !keeps_values(node));
}

AxisTaps blend_taps(const Node& node, std::size_t axis, const Shape& input) {
    if (const auto* pool = std::get_if<AveragePool>(&node.op)) return axis_taps(*pool, axis, input);
    return axis_taps(std::get<Resize>(node.op), axis, input[axis]);
}

float level_factor(const IntegerLayer& layer, std::size_t input, std::int64_t count) {
    return layer.inputs[input].scale / (layer.grid.value().scale * static_cast<float>(count));
}

}  // namespace espalier
