#include "formats/onnx/write/signature.h"

#include <algorithm>
#include <optional>

#include "formats/fixed_sizes.h"
#include "formats/onnx/limits.h"
#include "graph/ports.h"
#include "graph/shapes.h"

namespace espalier::onnx_format {
namespace {

constexpr std::size_t batch_axis = 0;

/// More than any likely total stride, which would round a smaller change away and so hide a linear
/// layer that fixes the size.
constexpr std::int64_t spatial_growth = 256;

/// The shapes with one axis larger in every input, if the layers accept that.
std::optional<Shapes> with_larger_axis(const Graph& graph, std::vector<Shape> inputs,
                                       std::size_t axis) {
    for (Shape& shape : inputs) {
        if (axis < shape.size()) shape[axis] += axis == batch_axis ? 1 : spatial_growth;
    }
    try {
        return infer_shapes(graph, inputs);
    } catch (const InputError&) {
        return std::nullopt;
    }
}

/// The last axis, if the network transposes, and fixes that axis but not the second; otherwise the
/// second.
std::size_t find_channel_axis(const Graph& graph, const std::vector<Shape>& inputs,
                              std::size_t rank) {
    const bool last = rank > 2 && std::ranges::any_of(graph.nodes, &Node::is<Transpose>) &&
                      !with_larger_axis(graph, inputs, rank - 1) &&
                      with_larger_axis(graph, inputs, 1);
    return last ? rank - 1 : 1;
}

Axis free_axis(const Input& input, std::size_t axis, std::size_t channel_axis) {
    if (axis == batch_axis) return {free_size, "batch"};
    if (input.shape.size() == 4 && axis != channel_axis) {
        return {free_size,
                input.name + (axis == (channel_axis == 1 ? 2 : 1) ? "_height" : "_width")};
    }
    return {free_size, fmt::format("{}_size{}", input.name, axis)};
}

/// Whether a pool may drop a last window, which shape inference before opset 22 still counts.
bool may_drop_window(const Node& node) {
    const auto* max = std::get_if<MaxPool>(&node.op);
    const auto* average = std::get_if<AveragePool>(&node.op);
    if (max == nullptr && average == nullptr) return false;
    const Window& window = max != nullptr ? max->window : average->window;
    for (std::size_t i = 0; window.ceil_mode && i < window.kernel.size(); ++i) {
        const std::int64_t span = (window.kernel[i] - 1) * window.dilation[i] + 1;
        if (window.auto_pad != AutoPad::none || window.pad_end[i] + window.stride[i] > span) {
            return true;
        }
    }
    return false;
}

std::vector<Axis> fixed_axes(const Shape& shape) {
    rank_limit.check(std::ssize(shape));
    std::vector<Axis> axes;
    for (const std::int64_t size : shape) axes.push_back({size});
    return axes;
}

}  // namespace

Signature find_signature(const Graph& graph) {
    const std::vector<Shape> inputs = workable_input_shapes(graph);
    const Shapes shapes = infer_shapes(graph, inputs);
    Signature signature;
    std::size_t rank = 0;
    for (const Shape& shape : inputs) {
        signature.inputs.push_back(fixed_axes(shape));
        rank = std::max(rank, shape.size());
    }
    for (const std::string& name : graph.outputs) {
        signature.outputs.push_back(fixed_axes(shapes.at(name)));
    }

    const std::size_t channel_axis = find_channel_axis(graph, inputs, rank);
    bool outputs_known = std::ranges::none_of(graph.nodes, may_drop_window);
    for (std::size_t axis = 0; axis < rank; ++axis) {
        const bool stays =
            axis == channel_axis || (axis == batch_axis ? graph.metadata.contains(tail_batch_key)
                                                        : has_sizes(graph, sizes_pinned));
        const std::optional<Shapes> larger =
            stays ? std::nullopt : with_larger_axis(graph, inputs, axis);
        for (std::size_t i = 0; i < inputs.size(); ++i) {
            const Input& input = graph.inputs[i];
            if (axis >= input.shape.size() || (!larger && input.shape[axis] != free_size)) continue;
            signature.inputs[i][axis] = free_axis(input, axis, channel_axis);
            outputs_known = outputs_known && larger;
        }
        for (std::size_t i = 0; larger && i < graph.outputs.size(); ++i) {
            const Shape& before = shapes.at(graph.outputs[i]);
            const Shape& after = larger->at(graph.outputs[i]);
            for (std::size_t j = 0; j < before.size(); ++j) {
                if (after[j] == before[j]) continue;
                const bool is_batch = axis == batch_axis && after[j] == before[j] + 1;
                signature.outputs[i][j] = is_batch ? Axis{free_size, "batch"} : Axis{};
            }
        }
    }
    if (!outputs_known) {
        for (std::vector<Axis>& output : signature.outputs) {
            for (Axis& axis : output) axis.size = free_size;
        }
    }
    return signature;
}

}  // namespace espalier::onnx_format
