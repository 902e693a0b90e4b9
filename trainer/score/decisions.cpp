#include "trainer/score/decisions.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/layout.h"
#include "graph/operators/axes.h"
#include "graph/quantization.h"
#include "graph/shapes.h"

namespace espalier {
namespace {

/// The last node that does more to an output than move, round or enlarge it.
struct Head {
    /// Null if the output is an input.
    const Node* node = nullptr;
    Shape shape;
    /// Where each of its axes is in the output; empty if a reshape has mixed them.
    Shape places;
};

bool is_function(const Node& node, Unary::Function function) {
    const auto* unary = std::get_if<Unary>(&node.op);
    return unary != nullptr && unary->function == function;
}

Head head_of(const Graph& graph, const Shapes& shapes, const std::string& output) {
    Head head{maker_of(graph, output), shapes.at(output), Shape(shapes.at(output).size())};
    std::iota(head.places.begin(), head.places.end(), 0);
    for (; head.node != nullptr; head.node = maker_of(graph, head.node->inputs[0])) {
        const Node& node = *head.node;
        if (const auto* transpose = std::get_if<Transpose>(&node.op)) {
            const Shape later = head.places;
            for (std::size_t i = 0; i < later.size(); ++i)
                head.places[transpose->order[i]] = later[i];
        } else if (reshapes(node.op)) {
            if (shapes.at(node.inputs[0]) != head.shape) head.places.clear();
        } else if (!rounds(node) && !is_function(node, Unary::clip) && !node.is<Dropout>() &&
                   !node.is<Resize>() && !node.is<Slice>()) {
            break;
        }
        head.shape = shapes.at(node.inputs[0]);
    }
    return head;
}

/// The one axis after the batch that is longer than 1, if there is just one.
std::optional<std::size_t> vector_axis(const Shape& shape) {
    std::optional<std::size_t> found;
    for (std::size_t axis = 1; axis < shape.size(); ++axis) {
        if (shape[axis] == 1) continue;
        if (found) return std::nullopt;
        found = axis;
    }
    return found;
}

/// Where the head's `axis` is in the output, if it is still an axis with several classes.
std::optional<std::size_t> class_axis(const Head& head, std::size_t axis, const Shape& output) {
    if (axis >= head.shape.size()) return std::nullopt;
    if (head.places.empty())
        return vector_axis(head.shape) == axis ? vector_axis(output) : std::nullopt;
    const auto place = static_cast<std::size_t>(head.places[axis]);
    return output[place] > 1 ? std::optional(place) : std::nullopt;
}

bool gives_bare_sums(const Node& node) {
    const auto* binary = std::get_if<Binary>(&node.op);
    return has_weights(node) || (binary != nullptr && binary->function == Binary::add) ||
           node.is<BatchNorm>() || node.is<GlobalAveragePool>() || node.is<GlobalMaxPool>() ||
           node.is<GlobalMedianPool>() || node.is<AveragePool>() || node.is<Reduce>();
}

bool maps_the_input(const Shape& output, std::size_t axis, const Shape& input) {
    // Segmenters give their logits at up to this stride, and leave the enlarging to the caller.
    constexpr std::int64_t coarsest_stride = 8;
    if (output.size() != input.size()) return false;
    const Shape sample = layout_of(input).sample;
    Shape sizes = output;
    sizes.erase(sizes.begin() + static_cast<std::ptrdiff_t>(axis));
    for (std::size_t i = 1; i < sizes.size(); ++i) {
        if (sizes[i] > sample[i] || sizes[i] * coarsest_stride < sample[i]) return false;
    }
    return output[axis] != sample[0];
}

std::optional<DecisionRule> rule_for(const Graph& graph, const Shapes& shapes,
                                     const std::string& output, bool has_classes) {
    if (index_tensors(graph).contains(output)) {
        const Node* node = maker_of(graph, output);
        while (!node->is<ArgMax>()) node = maker_of(graph, node->inputs[0]);
        return DecisionRule{
            axis_index(std::get<ArgMax>(node->op).axis, shapes.at(node->inputs[0]).size())};
    }
    const Shape& shape = shapes.at(output);
    const Head head = head_of(graph, shapes, output);
    if (head.node == nullptr) return std::nullopt;
    if (const auto* softmax = std::get_if<Softmax>(&head.node->op)) {
        const auto axis = class_axis(head, axis_index(softmax->axis, head.shape.size()), shape);
        return axis ? std::optional(DecisionRule{axis}) : std::nullopt;
    }
    const bool sigmoid = is_function(*head.node, Unary::sigmoid);
    if (head.shape.size() < 2 || head.shape[1] == 1) {
        if (!sigmoid && !has_classes) return std::nullopt;
        return DecisionRule{.threshold = sigmoid ? 0.5F : 0, .guessed = !has_classes};
    }
    const std::optional<std::size_t> axis = class_axis(head, 1, shape);
    if (!axis) return std::nullopt;
    if (has_classes) return DecisionRule{axis};
    const auto is_vector = [&](const std::string& name) {
        return plane_size(shapes.at(name)) == 1;
    };
    const bool shaped_like_logits =
        std::ranges::all_of(graph.outputs, is_vector) ||
        (graph.outputs.size() == 1 &&
         (vector_axis(shape) || maps_the_input(shape, *axis, shapes.at(graph.inputs[0].name))));
    if (!gives_bare_sums(*head.node) || !shaped_like_logits) return std::nullopt;
    return DecisionRule{.axis = axis, .guessed = true};
}

}  // namespace

std::vector<std::optional<DecisionRule>> decision_rules(const Graph& graph,
                                                        const std::vector<Shape>& inputs,
                                                        std::optional<Task> task) {
    std::vector<std::optional<DecisionRule>> rules(graph.outputs.size());
    if (task == Task::values) return rules;
    const Shapes shapes = infer_shapes(graph, inputs);
    for (std::size_t i = 0; i < rules.size(); ++i)
        rules[i] = rule_for(graph, shapes, graph.outputs[i], task.has_value());
    return rules;
}

std::vector<std::int32_t> decide(const Tensor& scores, const DecisionRule& rule) {
    const std::vector<float>& values = scores.values;
    std::vector<std::int32_t> decided;
    if (!rule.axis) {
        for (const float value : values)
            decided.push_back(std::isnan(value) ? no_class : value > rule.threshold ? 1 : 0);
        return decided;
    }
    const std::int64_t classes = scores.shape[*rule.axis];
    const std::int64_t step = element_count(
        {scores.shape.begin() + static_cast<std::ptrdiff_t>(*rule.axis) + 1, scores.shape.end()});
    for (std::int64_t i = 0; i < std::ssize(values) / classes; ++i) {
        const float* first = &values[i / step * classes * step + i % step];
        std::int32_t best = 0;
        for (std::int32_t c = 0; c < classes && best != no_class; ++c) {
            if (std::isnan(first[c * step])) {
                best = no_class;
            } else if (first[c * step] > first[best * step]) {
                best = c;
            }
        }
        decided.push_back(best);
    }
    return decided;
}

bool ends_in_chances(const Graph& graph, const std::string& output) {
    for (const Node* node = maker_of(graph, output); node != nullptr && !has_weights(*node);
         node = maker_of(graph, node->inputs[0])) {
        if (const auto* softmax = std::get_if<Softmax>(&node->op)) return !softmax->log;
        const auto* unary = std::get_if<Unary>(&node->op);
        if (unary != nullptr && unary->function == Unary::sigmoid) return true;
    }
    return false;
}

std::vector<double> chances_of(const std::vector<float>& scores, bool are_chances) {
    std::vector<double> chances(scores.begin(), scores.end());
    if (scores.size() == 1) chances.insert(chances.begin(), are_chances ? 1 - chances[0] : 0);
    if (are_chances) return chances;
    const double top = std::ranges::max(chances);
    for (double& chance : chances) chance = std::exp(chance - top);
    const double sum = std::reduce(chances.begin(), chances.end());
    for (double& chance : chances) chance /= sum;
    return chances;
}

}  // namespace espalier
