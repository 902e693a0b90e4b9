#include "trainer/objective.h"

#include "base/error.h"
#include "graph/rewrite.h"
#include "graph/shapes.h"

namespace espalier {
namespace {

bool puts_channels_last(const Transpose& transpose) {
    const auto rank = std::ssize(transpose.order);
    for (std::int64_t i = 1; i + 1 < rank; ++i) {
        if (transpose.order[i] != i + 1) return false;
    }
    return transpose.order.back() == 1;
}

/// Whether the node's input would give each sample or pixel the class that its output does.
bool keeps_classes(const Node& node, const Shapes& shapes) {
    const Shape& input = shapes.at(node.inputs[0]);
    const Shape& output = shapes.at(node.outputs[0]);
    const auto keeps = [&]<class Op>(const Op& op) {
        if constexpr (std::same_as<Op, Unary>) {
            return op.function == Unary::sigmoid;
        } else if constexpr (std::same_as<Op, Transpose>) {
            return input.size() > 2 && puts_channels_last(op);
        } else if constexpr (Reshaping<Op>) {
            const bool one_a_class = input.size() > 1 && output.size() > 1 &&
                                     plane_size(input) == 1 && input[1] == output[1];
            const bool one_a_pixel =
                input.size() > 1 && input[1] == 1 && (output.size() != 2 || output[1] == 1);
            return input == output || one_a_class || one_a_pixel;
        } else {
            return std::same_as<Op, Softmax>;
        }
    };
    return std::visit(keeps, node.op);
}

/// For a tensor of indices, what the ArgMax that made them reads; otherwise the tensor itself.
std::string before_indices(const Graph& graph, std::string tensor) {
    const std::set<std::string> indices = index_tensors(graph);
    while (indices.contains(tensor)) tensor = maker_of(graph, tensor)->inputs[0];
    return tensor;
}

void cut_at_logits(Graph& graph) {
    const Shapes shapes = infer_shapes(graph, workable_input_shapes(graph));
    std::string& logits = graph.outputs[0];
    logits = before_indices(graph, logits);
    for (const Node* node = maker_of(graph, logits);
         node != nullptr && maker_of(graph, node->inputs[0]) != nullptr &&
         keeps_classes(*node, shapes);
         node = maker_of(graph, logits))
        logits = node->inputs[0];

    const Shape& shape = shapes.at(logits);
    if (shape.size() < 2 || shape[1] > 1) return;
    Pad zero_first{Shape(shape.size()), Shape(shape.size())};
    zero_first.begin[1] = 1;
    const std::string pair = unused_tensor_name(graph, "logits");
    graph.nodes.push_back({pair, zero_first, {logits}, {pair}});
    logits = pair;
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
