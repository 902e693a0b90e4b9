#include "export/int8/balance.h"

#include <algorithm>
#include <cmath>

#include "graph/quantization.h"
#include "graph/shapes.h"

namespace espalier {
namespace {

/// A channel is multiplied by this power of how much narrower it is than the widest. A depthwise
/// reader has a scale for each channel, and loses nothing. Any other rounds the divided weights
/// more coarsely, so the two errors meet half way.
constexpr double depthwise_power = 0.9, mixing_power = 0.5;
/// A channel that calibration hardly woke may be far wider on other data.
constexpr double most_factor = 16;
/// Every picture wakes the channels of a large map. Those of a small one stand for rarer things, so
/// calibration misjudges their reach, and the strongest evidence gets clipped.
constexpr std::int64_t least_places = 400;

std::vector<const Node*> readers_of(const Graph& graph, const std::string& tensor) {
    std::vector<const Node*> readers;
    for (const Node& node : graph.nodes) {
        if (std::ranges::count(node.inputs, tensor) > 0) readers.push_back(&node);
    }
    return readers;
}

bool are_depthwise(const Graph& graph, const std::vector<const Node*>& convs) {
    return std::ranges::all_of(convs, [&](const Node* conv) {
        return std::get<Conv>(conv->op).groups > 1 &&
               graph.constants.at(weight_name(*conv)).shape[1] == 1;
    });
}

void divide_inputs(Graph& graph, const Node& conv, const std::vector<float>& factors) {
    auto& [shape, values] = graph.constants.at(weight_name(conv));
    const std::int64_t taps = plane_size(shape);
    const std::int64_t group_size = std::ssize(values) / std::get<Conv>(conv.op).groups;
    for (std::int64_t i = 0; i < std::ssize(values); ++i)
        values[i] /= factors[i / group_size * shape[1] + i / taps % shape[1]];
}

}  // namespace

void multiply_filters(Graph& graph, const Node& conv, const std::vector<float>& factors) {
    for (std::size_t input = 1; input < conv.inputs.size(); ++input) {
        std::vector<float>& values = graph.constants.at(conv.inputs[input]).values;
        const std::size_t each = values.size() / factors.size();
        for (std::size_t i = 0; i < values.size(); ++i) values[i] *= factors[i / each];
    }
}

std::vector<std::string> tensors_to_balance(const Graph& graph, const std::vector<Shape>& inputs) {
    const Shapes shapes = infer_shapes(graph, inputs);
    const std::map<std::string, int> readings = count_readings(graph);
    const auto is_free = [&](const Node* node) {
        const auto is_own = [&](const std::string& name) {
            return graph.constants.contains(name) && readings.at(name) == 1;
        };
        return node->is<Conv>() && has_learnt_weights(graph, *node) &&
               std::all_of(node->inputs.begin() + 1, node->inputs.end(), is_own);
    };
    std::vector<std::string> tensors;
    for (const Node& node : graph.nodes) {
        if (!is_free(&node)) continue;
        const Node* last = &node;
        while (const Node* next = sole_reader(graph, last->outputs[0])) {
            const auto clamp = clamp_of(*next);
            if (!next->is<MaxPool>() && !(clamp && clamp->low == 0)) break;
            last = next;
        }
        const std::string& tensor = last->outputs[0];
        const std::vector<const Node*> readers = readers_of(graph, tensor);
        if (!is_output(graph, tensor) && std::ranges::all_of(readers, is_free) &&
            (plane_size(shapes.at(tensor)) >= least_places || are_depthwise(graph, {&node}) ||
             are_depthwise(graph, readers)))
            tensors.push_back(tensor);
    }
    return tensors;
}

void widen_reaches(std::vector<float>& reaches, const Tensor& batch) {
    reaches.resize(batch.shape[1]);
    const std::size_t plane = plane_size(batch.shape);
    for (std::size_t first = 0; first < batch.values.size(); first += plane) {
        float reach = reaches[first / plane % reaches.size()];
        for (std::size_t i = first; i < first + plane; ++i)
            reach = std::max(reach, std::abs(batch.values[i]));
        reaches[first / plane % reaches.size()] = reach;
    }
}

Graph balanced(Graph graph, const Reaches& reaches) {
    for (const auto& [tensor, each] : reaches) {
        const std::vector<const Node*> readers = readers_of(graph, tensor);
        const double power = are_depthwise(graph, readers) ? depthwise_power : mixing_power;
        const double widest = std::ranges::max(each);
        if (!std::isfinite(widest)) continue;
        const Node* maker = maker_of(graph, tensor);
        while (!maker->is<Conv>()) maker = maker_of(graph, maker->inputs[0]);
        std::vector<float> factors;
        for (const float reach : each)
            factors.push_back(static_cast<float>(
                reach > 0 ? std::min(std::pow(widest / reach, power), most_factor) : 1));
        multiply_filters(graph, *maker, factors);
        for (const Node* reader : readers) divide_inputs(graph, *reader, factors);
    }
    return graph;
}

}  // namespace espalier
