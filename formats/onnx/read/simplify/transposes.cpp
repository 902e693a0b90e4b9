// Cancels the transposes of a channels-last export by putting each off for as long as it can be.
#include <algorithm>
#include <set>
#include <utility>

#include "formats/onnx/read/simplify/simplify.h"
#include "graph/operators/axes.h"
#include "graph/reference/reference.h"
#include "graph/shapes.h"

namespace espalier::onnx_format {
namespace {

/// Item i of the result is `items[order[i]]`.
template <class Item>
std::vector<Item> permuted(const std::vector<Item>& items, const Shape& order) {
    std::vector<Item> result;
    for (std::size_t i = 0; i < items.size(); ++i) result.push_back(items[order[i]]);
    return result;
}

Shape inverse(const Shape& order) {
    Shape result(order.size());
    for (std::int64_t i = 0; i < std::ssize(order); ++i) result[order[i]] = i;
    return result;
}

/// Rewrites an operator that came after a transpose by `order` to come before it, if it can, and
/// leaves in `order` the transpose that must then follow.
struct MoveBefore {
    Shape& order;

    void move(std::int64_t& axis) const { axis = order[axis_index(axis, order.size())]; }

    void drop(const Shape& axes) const {
        std::erase_if(order, [&](std::int64_t axis) { return std::ranges::count(axes, axis) > 0; });
        for (std::int64_t& kept : order)
            kept -= std::ranges::count_if(axes, [&](std::int64_t axis) { return axis < kept; });
    }

    bool operator()(OneOf<Relu, Unary, Binary, Dropout, Identity> auto&) const { return true; }

    bool operator()(OneOf<Softmax, Concat, Gather> auto& op) const {
        move(op.axis);
        return true;
    }

    bool operator()(Reduce& reduce) const {
        for (std::int64_t& axis : reduce.axes) move(axis);
        if (!reduce.keep_axes) drop(reduce.axes);
        return true;
    }

    bool operator()(Expand& expand) const {
        expand.shape = permuted(expand.shape, inverse(order));
        return true;
    }

    bool operator()(ArgMax& largest) const {
        move(largest.axis);
        if (!largest.keep_axis) drop({largest.axis});
        return true;
    }

    bool operator()(Squeeze& squeeze) const {
        for (std::int64_t& axis : squeeze.axes) move(axis);
        drop(squeeze.axes);
        return true;
    }

    bool operator()(Slice& slice) const {
        for (SliceRange& range : slice.ranges) move(range.axis);
        return true;
    }

    bool operator()(Pad& pad) const {
        pad.begin = permuted(pad.begin, inverse(order));
        pad.end = permuted(pad.end, inverse(order));
        return true;
    }

    bool operator()(Resize& resize) const {
        resize.scales = permuted(resize.scales, inverse(order));
        resize.sizes = permuted(resize.sizes, inverse(order));
        return true;
    }

    template <class Op>
    requires Pooling<Op> || GlobalPooling<Op> || SampleNorm<Op> ||
        OneOf<Op, Conv, ConvTranspose, Linear, BatchNorm, Flatten, Reshape, Unsqueeze, Transpose,
              DepthToSpace, SpaceToDepth, MatMul>
    bool operator()(Op&) const { return false; }
};

class Canceller {
public:
    Canceller(const Graph& graph, const std::vector<Shape>& inputs)
        : old_(graph), shapes_(infer_shapes(graph, inputs)) {
        for (const auto& tensor : shapes_) taken_.insert(tensor.first);
        for (const Node& node : graph.nodes) taken_.insert(node.name);
        for (const Node& node : graph.nodes) rewrite(node);
        for (const std::string& output : graph.outputs) name_output(output);
    }

    std::vector<Node> nodes;
    /// Those that differ from the old graph's.
    std::map<std::string, Tensor> constants;

private:
    /// A tensor of the old graph that is `source` transposed by `order`, and has yet to be made.
    struct Owed {
        std::string source;
        Shape order;
        /// The old graph's transpose.
        std::string layer;
    };

    std::string fresh(const std::string& wanted) {
        std::string name = wanted;
        for (int number = 2; !taken_.insert(name).second; ++number)
            name = wanted + "_" + std::to_string(number);
        return name;
    }

    void add_transpose(const Owed& owed, const std::string& output) {
        const bool first = used_layers_.insert(owed.layer).second;
        const Operator op =
            std::ranges::is_sorted(owed.order) ? Operator{Identity{}} : Transpose{owed.order};
        nodes.push_back({first ? owed.layer : fresh(owed.layer), op, {owed.source}, {output}});
    }

    /// The name under which the old graph's `tensor` can be read.
    std::string paid(const std::string& tensor) {
        const auto owed = owed_.find(tensor);
        if (owed == owed_.end()) return tensor;
        if (std::ranges::is_sorted(owed->second.order)) return owed->second.source;
        if (made_.insert(tensor).second) add_transpose(owed->second, tensor);
        return tensor;
    }

    Owed transposed(const std::string& tensor, const Shape& order, const std::string& layer) const {
        const auto owed = owed_.find(tensor);
        if (owed == owed_.end()) return {tensor, order, layer};
        return {owed->second.source, permuted(owed->second.order, order), layer};
    }

    /// The name of a tensor that gives `tensor` when it is transposed as `owed` says.
    std::string before(const std::string& tensor, const Owed& owed) {
        if (old_.constants.contains(tensor)) {
            Tensor constant = old_.constants.at(tensor);
            if (constant.values.size() == 1) return tensor;
            constant.shape.insert(constant.shape.begin(), owed.order.size() - constant.shape.size(),
                                  1);
            constants[tensor] = run_reference(Transpose{inverse(owed.order)}, {&constant});
            return tensor;
        }
        const Owed undone = transposed(tensor, inverse(owed.order), owed.layer);
        if (std::ranges::is_sorted(undone.order)) return undone.source;
        std::string name = fresh(tensor + ".moved");
        add_transpose(undone, name);
        return name;
    }

    const Owed* first_owed(const Node& node) const {
        for (const std::string& input : node.inputs) {
            const auto owed = owed_.find(input);
            if (owed != owed_.end() && !std::ranges::is_sorted(owed->second.order))
                return &owed->second;
        }
        return nullptr;
    }

    bool move_before(Node node, const Owed& owed) {
        const auto has_its_rank = [&](const std::string& input) {
            const std::size_t rank = shapes_.at(input).size();
            return old_.constants.contains(input) ? rank <= owed.order.size()
                                                  : rank == owed.order.size();
        };
        Shape order = owed.order;
        if (!std::ranges::all_of(node.inputs, has_its_rank) ||
            !std::visit(MoveBefore{order}, node.op))
            return false;
        for (std::string& input : node.inputs) input = before(input, owed);
        if (!std::ranges::is_sorted(order)) {
            const std::string moved = fresh(node.outputs[0] + ".moved");
            owed_[node.outputs[0]] = {moved, order, owed.layer};
            node.outputs[0] = moved;
        }
        nodes.push_back(std::move(node));
        return true;
    }

    /// A flatten that only a linear layer reads can take the channels first, if the weight's
    /// columns follow.
    bool move_into_weight(Node node, const Owed& owed) {
        Shape others = owed.order;
        std::erase(others, 1);
        if (node.op != Operator{Flatten{}} || others[0] != 0 || owed.order.back() != 1 ||
            !std::ranges::is_sorted(others)) {
            return false;
        }
        const Node* linear = sole_reader(old_, node.outputs[0]);
        if (linear == nullptr || !linear->is<Linear>()) return false;
        Tensor weight = old_.constants.at(weight_name(*linear));
        const Shape matrix = std::exchange(weight.shape, shapes_.at(node.inputs[0]));
        weight.shape[0] = matrix[0];
        constants[weight_name(*linear)] = {
            matrix, run_reference(Transpose{inverse(owed.order)}, {&weight}).values};
        node.inputs[0] = owed.source;
        nodes.push_back(std::move(node));
        return true;
    }

    void rewrite(Node node) {
        if (const auto* transpose = std::get_if<Transpose>(&node.op)) {
            owed_[node.outputs[0]] = transposed(node.inputs[0], transpose->order, node.name);
            return;
        }
        const Owed* owed = first_owed(node);
        if (owed != nullptr && (move_before(node, *owed) || move_into_weight(node, *owed))) return;
        for (std::string& input : node.inputs) input = paid(input);
        nodes.push_back(std::move(node));
    }

    void name_output(const std::string& output) {
        if (paid(output) != output && made_.insert(output).second)
            add_transpose(owed_.at(output), output);
    }

    const Graph& old_;
    Shapes shapes_;
    std::set<std::string> taken_;
    std::set<std::string> used_layers_;
    std::map<std::string, Owed> owed_;
    std::set<std::string> made_;
};

}  // namespace

void cancel_transposes(Graph& graph, const std::vector<Shape>& inputs) {
    const auto transposes = [](const std::vector<Node>& nodes) {
        return std::ranges::count_if(nodes, &Node::is<Transpose>);
    };
    Canceller result(graph, inputs);
    if (transposes(result.nodes) > transposes(graph.nodes)) return;
    graph.nodes = std::move(result.nodes);
    for (auto& [name, tensor] : result.constants) graph.constants[name] = std::move(tensor);
}

}  // namespace espalier::onnx_format
