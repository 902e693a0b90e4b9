#include "runtime/lives.h"

#include <algorithm>

#include "engine/conv/routine.h"
#include "engine/half_layers.h"
#include "engine/tensor/layout.h"

namespace espalier {
namespace {

bool takes_halves(const DeviceInfo& device, const Node& node, const Shapes& shapes) {
    const Shape& input = shapes.at(node.inputs[0]);
    if (const auto* pool = std::get_if<MaxPool>(&node.op))
        return pools_halves(device, pool_shape(*pool, input));
    if (const auto* pool = std::get_if<AveragePool>(&node.op))
        return pools_halves(device, pool_shape(*pool, input));
    if (!has_weights(node)) return false;
    const ConvShape shape = conv_shape_of(node, input, shapes.at(weight_name(node)));
    return convolves_halves(device, shape) && (!node.is<ConvTranspose>() || runs_depthwise(shape));
}

}  // namespace

bool needs_no_launch(const Step& step, const Shapes& shapes) {
    return step.bytes == nullptr &&
           shares_buffer(step.node->op, shapes.at(step.node->inputs[0]), shapes.at(step.output));
}

Activations trace_lives(const Graph& graph, const Shapes& shapes, const std::vector<Step>& steps) {
    Activations traced;
    const auto create = [&](const std::string& tensor, std::int64_t first, std::int64_t last) {
        traced.life_of[tensor] = traced.lives.size();
        traced.lives.push_back({element_count(shapes.at(tensor)), first, last});
    };
    const auto read = [&](const std::string& tensor, std::int64_t time) {
        const auto found = traced.life_of.find(tensor);
        if (found == traced.life_of.end()) return;
        std::int64_t& last = traced.lives[found->second].last;
        last = std::max(last, time);
    };
    const std::int64_t end = std::ssize(steps);
    // Inputs stay whole, so that a run can be repeated.
    for (const Input& input : graph.inputs) create(input.name, 0, end);
    for (std::int64_t time = 0; time < end; ++time) {
        const Step& step = steps[time];
        if (needs_no_launch(step, shapes)) {
            traced.life_of[step.output] = traced.life_of.at(step.node->inputs[0]);
            continue;
        }
        for (const std::string& input : step.inputs) read(input, time);
        read(step.ending.residual, time);
        if (step.bytes != nullptr && step.bytes->grid) {
            traced.life_of[step.output] = traced.lives.size();
            const Shape words = word_shape(shapes.at(step.bytes->tensor));
            traced.lives.push_back(
                {channels_a_word * element_count(words), time, time, Element::int8});
        } else {
            create(step.output, time, time);
        }
    }
    for (const std::string& output : graph.outputs) read(output, end);
    return traced;
}

void store_as_halves(const DeviceInfo& device, const Graph& graph, const Shapes& shapes,
                     const std::vector<Step>& steps, Activations& activations) {
    for (Life& life : activations.lives) life.element = Element::float16;
    const auto keep_floats = [&](const std::string& tensor) {
        const auto found = activations.life_of.find(tensor);
        if (found != activations.life_of.end())
            activations.lives[found->second].element = Element::float32;
    };
    for (const Input& input : graph.inputs) keep_floats(input.name);
    std::ranges::for_each(graph.outputs, keep_floats);
    for (const Step& step : steps) {
        if (needs_no_launch(step, shapes) || takes_halves(device, *step.node, shapes)) continue;
        std::ranges::for_each(step.inputs, keep_floats);
        keep_floats(step.ending.residual);
        keep_floats(step.output);
    }
}

}  // namespace espalier
