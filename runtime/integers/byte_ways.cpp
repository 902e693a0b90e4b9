#include "runtime/integers/byte_ways.h"

#include <algorithm>

#include "engine/tensor/blend.h"
#include "graph/reference/reference.h"
#include "runtime/integers/byte_moves.h"

namespace espalier {
namespace {

/// A tensor each of whose values depends only on the byte in its place in `origin`.
struct ByteFunction {
    std::string origin;
    Tensor values;
    std::vector<std::string> nodes;
};

Tensor values_of(const ByteGrid& grid) {
    Tensor values{{ByteGrid::highest_byte + 1}};
    for (int byte = 0; byte <= ByteGrid::highest_byte; ++byte)
        values.values.push_back(grid.value_of(byte));
    return values;
}

/// Nothing if each byte stays itself.
std::optional<ByteTable> table_of(const Tensor& values, const ByteGrid& grid) {
    ByteTable table{};
    bool changes = false;
    for (int byte = 0; byte <= ByteGrid::highest_byte; ++byte)
        changes |= (table[byte] = grid.byte_of(values.values[byte])) != byte;
    return changes ? std::optional(table) : std::nullopt;
}

bool blends_planes(const Node& node, const Shape& input) {
    return input.size() >= 3 && input.size() <= 5 &&
           changes_nothing(blend_taps(node, 0, input), input[0]) &&
           changes_nothing(blend_taps(node, 1, input), input[1]);
}

/// A dilated window may see only padding, and no byte holds the maximum of that.
bool always_meets_input(const Window& window, const Shape& input) {
    for (const WindowAxis& axis : place_window(window, input)) {
        for (std::int64_t output = 0; output < axis.output; ++output) {
            if (std::ranges::max(window_sources({axis}, output)) < 0) return false;
        }
    }
    return true;
}

bool picks_in_windows(const Node& node) {
    return node.is<MaxPool>() || node.is<MedianPool>();
}

class WayFinder {
public:
    WayFinder(const Graph& graph, const Shapes& shapes, const IntegerLayers& integers)
        : graph_(graph), shapes_(shapes), integers_(integers) {}

    ByteWays find() {
        for (const auto& [tensor, layer] : integers_.layers) add_layer(tensor, layer);
        for (const Node& node : graph_.nodes) {
            if (within_layers_.contains(&node) || shapes_.at(node.outputs[0]).size() < 2) continue;
            if (node.is<Concat>()) add_concat(node);
            if (ways_.contains(node.outputs[0])) continue;
            if (node.is<Relu>() || node.is<Unary>() || node.is<Binary>()) {
                add_function(node);
            } else if (keeps_values(node) &&
                       (is_in_bytes(node.inputs[0]) ||
                        (picks_in_windows(node) && integers_.grids.contains(node.inputs[0])))) {
                add_move(node);
            }
        }
        for (const Node& node : graph_.nodes) refuse(node, plain_obstacle(node));
        return {std::move(ways_), std::move(obstacles_)};
    }

private:
    bool is_in_bytes(const std::string& tensor) const {
        return ways_.contains(tensor) && ways_.at(tensor).grid;
    }

    /// The first reason stands.
    void refuse(const Node& node, const char* reason) { obstacles_.emplace(node.name, reason); }

    const char* plain_obstacle(const Node& node) const {
        if (rounds(node)) return "what reads it is in floats";
        const std::vector inputs = inputs_with(graph_, node, Role::activation);
        if (!std::ranges::all_of(inputs, [&](const auto& name) { return is_in_bytes(name); }))
            return "its input is in floats";
        const bool needs_rounding = functions_.contains(node.outputs[0]) || blends(node) ||
                                    node.is<GlobalAveragePool>() || node.is<Concat>() ||
                                    node.op == Operator{Binary{}};
        return needs_rounding && !is_rounded_next(node) ? "its output is not rounded"
                                                        : "it has no integer kernel";
    }

    bool is_rounded_next(const Node& node) const {
        const Node* next = sole_reader(graph_, node.outputs[0]);
        return next != nullptr && rounds(*next);
    }

    ByteStep& add(ByteStep::Kind kind, const Node& node, std::vector<std::string> inputs,
                  const std::string& tensor) {
        ByteStep& step = ways_[tensor] = {
            .kind = kind, .node = &node, .inputs = std::move(inputs), .tensor = tensor};
        if (integers_.grids.contains(tensor)) step.grid = integers_.grids.at(tensor);
        return step;
    }

    /// Any integer layer that has no way here still has its meaning, which no table may replace.
    void add_layer(const std::string& tensor, const IntegerLayer& layer) {
        const Node& node = *layer.node;
        within_layers_.insert(&node);
        within_layers_.insert(layer.ending.begin(), layer.ending.end());
        const Shape& input = shapes_.at(node.inputs[0]);
        const std::vector activations = inputs_with(graph_, node, Role::activation);
        const auto kind = has_weights(node)         ? ByteStep::conv
                          : blends(node)            ? ByteStep::blend
                          : activations.size() == 2 ? ByteStep::add
                                                    : ByteStep::average;
        if (input.size() < 2) return refuse(node, "its input has no channels");
        if (kind == ByteStep::conv && input.size() > 4)
            return refuse(node, "its window has three axes");
        if (kind == ByteStep::blend && !blends_planes(node, input))
            return refuse(node, "it blends samples, channels or over three axes");
        if (node.is<ConvTranspose>() && !layer.grid)
            return refuse(node, "it is transposed, and its output is not rounded");
        if (kind == ByteStep::add && shapes_.at(node.inputs[1]).size() < 2)
            return refuse(node, "its input has no channels");
        ByteStep& step = add(kind, node, activations, tensor);
        step.layer = &layer;
        for (const Node* each : layer.ending) step.fused.push_back(each->name);
    }

    void add_function(const Node& node) {
        const std::string& made = node.outputs[0];
        ByteFunction function;
        std::vector<Tensor> operands;
        for (const std::string& name : node.inputs) {
            if (graph_.constants.contains(name) && graph_.constants.at(name).values.size() == 1) {
                operands.push_back({{1}, graph_.constants.at(name).values});
                continue;
            }
            if (!functions_.contains(name) && !is_in_bytes(name)) return;
            const ByteFunction input =
                functions_.contains(name) ? functions_.at(name)
                                          : ByteFunction{name, values_of(integers_.grids.at(name))};
            if ((!function.origin.empty() && function.origin != input.origin) ||
                shapes_.at(name) != shapes_.at(made))
                return;
            function.origin = input.origin;
            operands.push_back(input.values);
            for (const std::string& earlier : input.nodes) {
                if (std::ranges::count(function.nodes, earlier) == 0)
                    function.nodes.push_back(earlier);
            }
        }
        std::vector<const Tensor*> pointers;
        pointers.reserve(operands.size());
        for (const Tensor& operand : operands) pointers.push_back(&operand);
        function.values = run_reference(node.op, pointers);
        if (integers_.grids.contains(made)) {
            ByteStep& step = add(ByteStep::copy, node, {function.origin}, made);
            step.fused = function.nodes;
            if (const auto table = table_of(function.values, integers_.grids.at(made)))
                step.parts = {
                    {0, table, channels_a_word * element_count(word_shape(shapes_.at(made)))}};
        }
        function.nodes.push_back(node.name);
        functions_[made] = std::move(function);
    }

    void add_concat(const Node& node) {
        const Node* next = sole_reader(graph_, node.outputs[0]);
        const std::string& made = (is_rounded_next(node) ? *next : node).outputs[0];
        if (axis_index(std::get<Concat>(node.op).axis, shapes_.at(made).size()) != 1)
            return refuse(node, "it does not join channels");
        if (!integers_.grids.contains(made)) return;
        std::vector<ByteStep::Part> parts;
        std::int64_t place = 0;
        for (const std::string& name : node.inputs) {
            if (!integers_.grids.contains(name)) return;
            const Shape& shape = shapes_.at(name);
            ByteStep::Part part = move_channels(shape, 0, shape[1], place);
            part.input = parts.size();
            part.table = table_of(values_of(integers_.grids.at(name)), integers_.grids.at(made));
            parts.push_back(std::move(part));
            place += shape[1];
        }
        ByteStep& step = add(ByteStep::copy, node, node.inputs, made);
        step.parts = std::move(parts);
        if (made != node.outputs[0]) step.fused = {next->name};
    }

    ByteStep& add_as(ByteStep::Kind kind, const Node& node) {
        return add(kind, node, {node.inputs[0]}, node.outputs[0]);
    }

    void add_pool(const Node& node, const Shape& from) {
        const auto* pool = std::get_if<MaxPool>(&node.op);
        if (pool != nullptr && !always_meets_input(pool->window, from))
            return refuse(node, "a window sees only padding");
        const bool is_median = node.is<MedianPool>() || node.is<GlobalMedianPool>();
        add_as(is_median ? ByteStep::median : ByteStep::max_pool, node);
    }

    void add_move(const Node& node) {
        const Shape& from = shapes_.at(node.inputs[0]);
        const Shape& to = shapes_.at(node.outputs[0]);
        if (from[0] != to[0]) return;
        if (const auto* slice = std::get_if<Slice>(&node.op)) {
            const std::vector<Progression> kept = place_slice(*slice, from);
            const auto is_forward = [](const Progression& run) { return run.step == 1; };
            if (std::ranges::all_of(kept, is_forward) && plane_size(to) == plane_size(from))
                add_as(ByteStep::copy, node).parts = {move_channels(from, kept[1].first, to[1], 0)};
            return;
        }
        if (from[1] != to[1]) {
            if (reshapes(node.op) && std::min(plane_size(from), plane_size(to)) == 1)
                add_as(ByteStep::copy, node).parts = {flatten_or_back(from, to)};
            return;
        }
        if (picks_in_windows(node) ||
            ((node.is<GlobalMaxPool>() || node.is<GlobalMedianPool>()) && from.size() > 2))
            add_pool(node, from);
        const auto* pad = std::get_if<Pad>(&node.op);
        const auto* resize = std::get_if<Resize>(&node.op);
        if ((resize != nullptr && (resize->scales.empty() || resize->scales[1] == 1)) ||
            (pad != nullptr && pad->begin[1] == 0))
            add_as(ByteStep::resample, node);
        if (reshapes(node.op)) add_as(ByteStep::copy, node);
    }

    const Graph& graph_;
    const Shapes& shapes_;
    const IntegerLayers& integers_;
    std::set<const Node*> within_layers_;
    std::map<std::string, ByteFunction> functions_;
    std::map<std::string, ByteStep> ways_;
    std::map<std::string, std::string> obstacles_;
};

}  // namespace

ByteWays find_byte_ways(const Graph& graph, const Shapes& shapes, const IntegerLayers& integers) {
    return WayFinder(graph, shapes, integers).find();
}

}  // namespace espalier
