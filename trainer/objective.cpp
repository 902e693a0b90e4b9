#include "trainer/objective.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "graph/operators/axes.h"
#include "graph/rewrite.h"
#include "graph/shapes.h"

namespace espalier {
namespace {

/// A tensor that gives each sample or pixel its class.
struct ClassScores {
    std::string tensor;
    /// Where its classes are, once a Softmax, an ArgMax or a Transpose has shown that.
    std::optional<std::size_t> axis;
};

/// The `axis` of a Softmax or an ArgMax. Throws InputError if that cannot be the classes'.
std::size_t chosen_axis(const Node& node, std::int64_t axis, const Shape& input) {
    const std::size_t index = axis_index(axis, input.size());
    if (index > 0 && input[index] > 1) return index;
    throw InputError(
        "{}: it chooses along axis {} of {}, where there are no classes\n"
        "  correct its axis, or cut the model at '{}' with model.outputs or --outputs",
        place_of(node), index, format_shape(input), node.inputs[0]);
}

bool squashes(const Node* node) {
    if (node == nullptr) return false;
    const auto* unary = std::get_if<Unary>(&node->op);
    return node->is<Softmax>() || (unary != nullptr && unary->function == Unary::sigmoid);
}

/// The node's input, if that would give each sample or pixel the class that `scores` does.
std::optional<ClassScores> scores_before(const Graph& graph, const Node& node,
                                         const ClassScores& scores, const Shapes& shapes) {
    const Shape& input = shapes.at(node.inputs[0]);
    const Shape& output = shapes.at(node.outputs[0]);
    std::optional<std::size_t> axis = scores.axis;
    const auto keeps = [&]<class Op>(const Op& op) {
        if constexpr (std::same_as<Op, Unary>) {
            // A quantized file rounds its chances too, which in floats leaves a clip.
            const bool bounds = op.function == Unary::quantize || op.function == Unary::clip;
            return squashes(&node) || (bounds && squashes(maker_of(graph, node.inputs[0])));
        } else if constexpr (std::same_as<Op, Softmax>) {
            if (!axis) axis = chosen_axis(node, op.axis, input);
            return axis == axis_index(op.axis, input.size());
        } else if constexpr (std::same_as<Op, Transpose>) {
            Shape others = op.order;
            const std::size_t from = axis.value_or(others.size() - 1);
            if (!axis && (others.size() < 3 || others[from] != 1)) return false;
            axis = others[from];
            others.erase(others.begin() + static_cast<std::ptrdiff_t>(from));
            return std::ranges::is_sorted(others);
        } else if constexpr (Reshaping<Op>) {
            const bool one_a_class = input.size() > 1 && output.size() > 1 &&
                                     plane_size(input) == 1 && input[1] == output[1];
            const bool one_a_pixel =
                input.size() > 1 && input[1] == 1 && (output.size() != 2 || output[1] == 1);
            return input == output || (one_a_class && axis.value_or(1) == 1) ||
                   (one_a_pixel && !axis);
        } else {
            return false;
        }
    };
    if (!std::visit(keeps, node.op)) return std::nullopt;
    return ClassScores{node.inputs[0], axis};
}

/// For a tensor of indices, what the ArgMax that made them reads; otherwise the tensor itself.
std::string before_indices(const Graph& graph, std::string tensor) {
    const std::set<std::string> indices = index_tensors(graph);
    while (indices.contains(tensor)) tensor = maker_of(graph, tensor)->inputs[0];
    return tensor;
}

ClassScores find_logits(const Graph& graph, const Shapes& shapes) {
    ClassScores scores{graph.outputs[0]};
    for (const std::set<std::string> indices = index_tensors(graph);
         indices.contains(scores.tensor);) {
        const Node& node = *maker_of(graph, scores.tensor);
        scores.tensor = node.inputs[0];
        if (const auto* argmax = std::get_if<ArgMax>(&node.op))
            scores.axis = chosen_axis(node, argmax->axis, shapes.at(scores.tensor));
    }
    while (const Node* node = maker_of(graph, scores.tensor)) {
        const std::optional<ClassScores> before = scores_before(graph, *node, scores, shapes);
        if (!before) break;
        if (maker_of(graph, before->tensor) == nullptr && !node->is<Softmax>()) break;
        scores = *before;
    }
    return scores;
}

void cut_at_logits(Graph& graph) {
    const Shapes shapes = infer_shapes(graph, workable_input_shapes(graph));
    const auto [logits, axis] = find_logits(graph, shapes);
    const Shape& shape = shapes.at(logits);
    graph.outputs[0] = logits;
    const auto append = [&](const Operator& op) {
        const std::string name = unused_tensor_name(graph, "logits");
        graph.nodes.push_back({name, op, {graph.outputs[0]}, {name}});
        graph.outputs[0] = name;
    };
    if (shape.size() < 2) return;
    if (axis.value_or(1) > 1) {
        Shape order{0, static_cast<std::int64_t>(*axis)};
        for (std::int64_t other = 1; other < std::ssize(shape); ++other) {
            if (other != order[1]) order.push_back(other);
        }
        append(Transpose{order});
    } else if (shape[1] == 1) {
        Pad zero_first{Shape(shape.size()), Shape(shape.size())};
        zero_first.begin[1] = 1;
        append(zero_first);
    } else if (maker_of(graph, logits) == nullptr) {
        append(Identity{});
    }
}

}  // namespace

Graph without_indices(Graph graph) {
    for (std::string& output : graph.outputs) output = before_indices(graph, output);
    remove_unused(graph);
    return graph;
}

std::vector<std::vector<std::string>> matched_parts(const Graph& graph) {
    std::vector<std::vector<std::string>> parts;
    for (const std::string& output : graph.outputs) {
        const std::string whole = before_indices(graph, output);
        const Node* maker = maker_of(graph, whole);
        parts.push_back(maker != nullptr && maker->is<Concat>()
                            ? inputs_with(graph, *maker, Role::activation)
                            : std::vector{whole});
    }
    return parts;
}

std::vector<std::string> inner_tensors(const Graph& graph) {
    constexpr std::size_t most = 8;
    const Graph matched = graph_for_loss(without_values(graph), Loss::match);
    std::set<std::string> after_weights;
    std::vector<std::string> all;
    for (const Node& node : matched.nodes) {
        const bool learns = has_learnt_weights(matched, node);
        const std::string& input = node.inputs.at(0);
        if (learns && after_weights.contains(input) && !is_output(matched, input) &&
            std::ranges::count(all, input) == 0)
            all.push_back(input);
        const auto follows = [&](const std::string& name) { return after_weights.contains(name); };
        if (learns || std::ranges::any_of(node.inputs, follows))
            after_weights.insert(node.outputs[0]);
    }
    const std::size_t count = std::min(most, all.size());
    std::vector<std::string> chosen(count);
    for (std::size_t i = 0; i < count; ++i) chosen[i] = all[(i + 1) * all.size() / count - 1];
    return chosen;
}

Graph graph_for_stage(Graph graph, const StageSettings& settings) {
    graph = graph_for_loss(std::move(graph), settings.loss);
    graph.outputs.insert(graph.outputs.end(), settings.inner.begin(), settings.inner.end());
    return graph;
}

Graph graph_for_loss(Graph graph, Loss loss) {
    if (loss != Loss::match && graph.outputs.size() != 1) {
        throw InputError(
            "the model has {} outputs, and {} reads one\n"
            "  use loss: match, which needs no labels, or choose one with model.outputs",
            graph.outputs.size(), loss_names.of(loss));
    }
    if (loss == Loss::cross_entropy) cut_at_logits(graph);
    if (loss == Loss::match) {
        std::vector<std::string> all;
        for (const auto& parts : matched_parts(graph))
            all.insert(all.end(), parts.begin(), parts.end());
        graph.outputs = all;
    }
    remove_unused(graph);
    return graph;
}

}  // namespace espalier
