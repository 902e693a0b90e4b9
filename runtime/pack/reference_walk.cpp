#include "runtime/pack/reference_walk.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "graph/reference/integers.h"
#include "graph/reference/reference.h"
#include "graph/shapes.h"

namespace espalier {
namespace {

/// Where a kernel rounds and then goes on to another layer's weights, the doubts of hundreds of
/// channels add up. What it rounds there is a depthwise layer's short sum, which is this exact.
constexpr double margin_before_weights = reference_tolerance / 10;

Leeway rounded_either_way(const Operator& rounding, Leeway x, double margin) {
    float largest = 0;
    for (const float value : x.low.values)
        largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
    const auto hair = static_cast<float>(margin * largest);
    for (float& value : x.low.values) value -= hair;
    for (float& value : x.high.values) value += hair;
    return {run_reference(rounding, {&x.low}), run_reference(rounding, {&x.high})};
}

/// y = Wx + b moves by at most |W| times what x does.
Leeway through_weights(const Operator& op, const Leeway& x, Tensor weight, const Tensor& y) {
    Tensor doubt = x.high;
    for (std::size_t i = 0; i < doubt.values.size(); ++i) doubt.values[i] -= x.low.values[i];
    for (float& value : weight.values) value = std::abs(value);
    const Tensor spread = run_reference(op, {&doubt, &weight});
    Leeway result{y, y};
    for (std::size_t i = 0; i < y.values.size(); ++i) {
        result.low.values[i] -= spread.values[i];
        result.high.values[i] += spread.values[i];
    }
    return result;
}

}  // namespace

ReferenceWalk::ReferenceWalk(const Graph& graph, std::vector<Tensor> inputs, const Notify& notify)
    : graph_(graph),
      notify_(notify),
      integers_(find_integer_layers(graph)),
      readings_(count_readings(graph)) {
    infer_shapes(graph, shapes_of(inputs));
    size_ = format_shape(inputs[0].shape);
    for (std::size_t i = 0; i < inputs.size(); ++i)
        values_[graph.inputs[i].name] = std::move(inputs[i]);
}

const Tensor& ReferenceWalk::value(const std::string& tensor) {
    reach(tensor, 0);
    return graph_.constants.contains(tensor) ? graph_.constants.at(tensor) : values_.at(tensor);
}

bool ReferenceWalk::is_within_a_layer(const std::string& tensor) const {
    return std::ranges::any_of(integers_.layers, [&](const auto& entry) {
        return std::ranges::any_of(entry.second.ending,
                                   [&](const Node* node) { return node->inputs[0] == tensor; });
    });
}

Leeway ReferenceWalk::leeway(const std::string& tensor) {
    reach(tensor, reference_tolerance);
    auto found = leeways_.extract(tensor);
    leeways_.clear();
    return found ? std::move(found.mapped()) : Leeway{value(tensor), value(tensor)};
}

void ReferenceWalk::reach(const std::string& tensor, double margin) {
    if (values_.contains(tensor) || graph_.constants.contains(tensor)) return;
    const auto whole = integers_.layers.find(tensor);
    if (margin == 0 && whole != integers_.layers.end() && !exact_.contains(tensor))
        return run_in_integers(tensor, whole->second);
    const Node& node = *maker_of(graph_, tensor);
    std::vector<const Tensor*> operands;
    for (const std::string& name : node.inputs) {
        reach(name, has_weights(node) ? std::min(margin, margin_before_weights) : margin);
        operands.push_back(&value(name));
    }
    notify_(fmt::format("the reference at {}: layer {} of {}", size_, ++layers_run_,
                        graph_.nodes.size()));
    values_[tensor] = run_reference(node.op, operands);
    if (margin > 0) keep_leeway(node, operands, margin);
    for (const auto& [made, layer] : integers_.layers) {
        if (layer.node == &node) exact_[made] = run_reference(graph_, layer, operands);
    }
    if (auto exact = exact_.extract(tensor)) values_[tensor] = std::move(exact.mapped());
    forget_inputs(node);
}

void ReferenceWalk::run_in_integers(const std::string& tensor, const IntegerLayer& layer) {
    std::vector<const Tensor*> operands;
    operands.reserve(layer.node->inputs.size());
    for (const std::string& name : layer.node->inputs) operands.push_back(&value(name));
    layers_run_ += 1 + layer.ending.size();
    notify_(fmt::format("the reference at {}: layer {} of {}", size_, layers_run_,
                        graph_.nodes.size()));
    values_[tensor] = run_reference(graph_, layer, operands);
    forget_inputs(*layer.node);
}

void ReferenceWalk::forget_inputs(const Node& node) {
    for (const std::string& name : node.inputs) {
        if (--readings_[name] == 0) values_.erase(name);
    }
}

void ReferenceWalk::keep_leeway(const Node& node, const std::vector<const Tensor*>& operands,
                                double margin) {
    std::vector<const Tensor*> lows = operands;
    std::vector<const Tensor*> highs = operands;
    for (std::size_t i = 0; i < operands.size(); ++i) {
        const auto found = leeways_.find(node.inputs[i]);
        if (found == leeways_.end()) continue;
        lows[i] = &found->second.low;
        highs[i] = &found->second.high;
    }
    if (lows == operands && !rounds(node)) return;
    Leeway& result = leeways_[node.outputs[0]];
    if (rounds(node)) {
        result = rounded_either_way(node.op, {*lows[0], *highs[0]}, margin);
    } else if (has_weights(node)) {
        result = through_weights(node.op, leeways_.at(node.inputs[0]), *operands[1],
                                 values_.at(node.outputs[0]));
    } else {
        // What else a kernel absorbs only rises, or only falls, over a step of rounding.
        result = {run_reference(node.op, lows), run_reference(node.op, highs)};
        for (std::size_t i = 0; i < result.low.values.size(); ++i) {
            if (result.low.values[i] > result.high.values[i])
                std::swap(result.low.values[i], result.high.values[i]);
        }
    }
}

}  // namespace espalier
