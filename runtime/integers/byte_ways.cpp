#include "runtime/integers/byte_ways.h"

#include <algorithm>

#include "engine/tensor/blend.h"
#include "graph/reference/reference.h"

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

std::int64_t bytes_in(const Shape& shape) {
    return channels_a_word * element_count(word_shape(shape));
}

bool blends_planes(const Node& node, const Shape& input) {
    return (input.size() == 3 || input.size() == 4) &&
           changes_nothing(blend_taps(node, 0, input), input[0]) &&
           changes_nothing(blend_taps(node, 1, input), input[1]);
}

/// A dilated window may see only padding, and no byte holds what that gives.
bool is_plain(const Window& window) {
    return window.kernel.size() <= 2 && std::ranges::max(window.dilation) == 1;
}

class WayFinder {
public:
    WayFinder(const Graph& graph, const Shapes& shapes, const IntegerLayers& integers)
        : graph_(graph), shapes_(shapes), integers_(integers) {}

    std::map<std::string, ByteStep> find() {
        for (const auto& [tensor, layer] : integers_.layers) add_layer(tensor, layer);
        for (const Node& node : graph_.nodes) {
            if (within_layers_.contains(&node) || shapes_.at(node.outputs[0]).size() < 2) continue;
            if (node.is<Concat>()) add_concat(node);
            if (ways_.contains(node.outputs[0])) continue;
            if (node.is<Relu>() || node.is<Unary>() || node.is<Binary>()) {
                add_function(node);
            } else if (is_in_bytes(node.inputs[0]) && keeps_values(node)) {
                add_move(node);
            }
        }
        return std::move(ways_);
    }

private:
    bool is_in_bytes(const std::string& tensor) const {
        return ways_.contains(tensor) && ways_.at(tensor).grid;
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
        if (input.size() < 2 || (kind == ByteStep::conv && input.size() > 4) ||
            (kind == ByteStep::blend && !blends_planes(node, input)) ||
            (node.is<ConvTranspose>() && !layer.grid) ||
            (kind == ByteStep::add && shapes_.at(node.inputs[1]) != input))
            return;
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
                step.parts = {{0, table, bytes_in(shapes_.at(made))}};
        }
        function.nodes.push_back(node.name);
        functions_[made] = std::move(function);
    }

    /// Whole channels lie in one run, so each input is one if it ends on a word.
    void add_concat(const Node& node) {
        const Node* next = sole_reader(graph_, node.outputs[0]);
        const std::string& made = (next != nullptr && rounds(*next) ? *next : node).outputs[0];
        if (axis_index(std::get<Concat>(node.op).axis, shapes_.at(made).size()) != 1 ||
            !integers_.grids.contains(made))
            return;
        std::vector<ByteStep::Part> parts;
        for (const std::string& name : node.inputs) {
            const Shape& shape = shapes_.at(name);
            if (!integers_.grids.contains(name) ||
                (shape[1] % channels_a_word != 0 && &name != &node.inputs.back()))
                return;
            parts.push_back(
                {parts.size(),
                 table_of(values_of(integers_.grids.at(name)), integers_.grids.at(made)),
                 bytes_in(shape), 0, parts.empty() ? 0 : parts.back().to + parts.back().count});
        }
        ByteStep& step = add(ByteStep::copy, node, node.inputs, made);
        step.parts = std::move(parts);
        if (made != node.outputs[0]) step.fused = {next->name};
    }

    void add_move(const Node& node) {
        const Shape& from = shapes_.at(node.inputs[0]);
        const Shape& to = shapes_.at(node.outputs[0]);
        const auto add_as = [&](ByteStep::Kind kind) -> ByteStep& {
            return add(kind, node, {node.inputs[0]}, node.outputs[0]);
        };
        if (const auto* slice = std::get_if<Slice>(&node.op)) {
            const std::vector<Progression> kept = place_slice(*slice, from);
            const auto is_forward = [](const Progression& run) { return run.step == 1; };
            if (!std::ranges::all_of(kept, is_forward) || kept[1].first % channels_a_word != 0 ||
                element_count(to) / to[1] != element_count(from) / from[1])
                return;
            add_as(ByteStep::copy).parts = {
                {0, {}, bytes_in(to), kept[1].first * element_count(to) / to[1]}};
            return;
        }
        if (from[0] != to[0] || from[1] != to[1]) return;
        const auto* pad = std::get_if<Pad>(&node.op);
        const auto* pool = std::get_if<MaxPool>(&node.op);
        if ((pool != nullptr && is_plain(pool->window)) ||
            (node.is<GlobalMaxPool>() && (from.size() == 3 || from.size() == 4)))
            add_as(ByteStep::max_pool);
        const auto* median = std::get_if<MedianPool>(&node.op);
        if (median != nullptr && is_plain(median->window) &&
            element_count(median->window.kernel) <= most_byte_median_taps)
            add_as(ByteStep::median);
        const auto* resize = std::get_if<Resize>(&node.op);
        if ((resize != nullptr && (resize->scales.empty() || resize->scales[1] == 1)) ||
            (pad != nullptr && pad->begin[1] == 0))
            add_as(ByteStep::resample);
        if (std::visit([]<class Op>(const Op&) { return Reshaping<Op>; }, node.op))
            add_as(ByteStep::copy);
    }

    const Graph& graph_;
    const Shapes& shapes_;
    const IntegerLayers& integers_;
    std::set<const Node*> within_layers_;
    std::map<std::string, ByteFunction> functions_;
    std::map<std::string, ByteStep> ways_;
};

}  // namespace

std::map<std::string, ByteStep> find_byte_ways(const Graph& graph, const Shapes& shapes,
                                               const IntegerLayers& integers) {
    return WayFinder(graph, shapes, integers).find();
}

}  // namespace espalier
