// Reads the operators that take one value from all those along some axes.
#include "formats/onnx/read/node_reader.h"
#include "graph/operators/axes.h"

namespace espalier::onnx_format {
namespace {

/// What a node asks for, as one of our three functions. Each of ONNX's is made from those.
Reduce reduction_of(NodeReader& node, Reduce::Function function) {
    Shape axes = node.integers(1, "axes");
    if (axes.empty() && !node.flag("noop_with_empty_axes")) axes = axes_between(0, node.rank(0));
    return {axes, node.flag("keepdims", true), function};
}

Operator or_identity(const Reduce& reduce) {
    return reduce.axes.empty() ? Operator{Identity{}} : reduce;
}

bool are_spatial(const Shape& axes, std::int64_t rank) {
    return rank > 2 && axis_flags(axes, rank) == axis_flags(axes_between(2, rank), rank);
}

/// PyTorch's new exporter writes a global pool so.
template <Reduce::Function function, class GlobalPool>
void read_pooling(NodeReader& node) {
    const Reduce reduce = reduction_of(node, function);
    if (node.verbatim() || !are_spatial(reduce.axes, node.rank(0)))
        return node.add(or_identity(reduce), {node.input(0)});
    if (reduce.keep_axes) return node.add(GlobalPool{}, {node.input(0)});
    node.add(Flatten{}, {node.add_before("pool", GlobalPool{}, {node.input(0)})});
}

Operator summing(NodeReader& node) {
    return or_identity(reduction_of(node, Reduce::sum));
}

Feed squares(NodeReader& node) {
    return node.add_before("square", Binary{Binary::mul}, {node.input(0), node.input(0)});
}

void read_sum(NodeReader& node) {
    node.add(summing(node), {node.input(0)});
}

void read_sum_square(NodeReader& node) {
    const Operator sum = summing(node);
    node.add(sum, {squares(node)});
}

void read_l1(NodeReader& node) {
    const Operator sum = summing(node);
    node.add(sum, {node.add_before("abs", Unary{Unary::abs}, {node.input(0)})});
}

void read_l2(NodeReader& node) {
    const Operator sum = summing(node);
    node.add(Unary{Unary::sqrt}, {node.add_before("sum", sum, {squares(node)})});
}

void read_log_sum(NodeReader& node) {
    node.add(Unary{Unary::log}, {node.add_before("sum", summing(node), {node.input(0)})});
}

/// The largest value is taken out first, so that no power overflows.
void read_log_sum_exp(NodeReader& node) {
    const Reduce largest = reduction_of(node, Reduce::max);
    const Feed x = node.input(0);
    const Feed peak = node.add_before("peak", or_identity({largest.axes, true, Reduce::max}), {x});
    Feed rest = node.add_before("below", Binary{Binary::sub}, {x, peak});
    rest =
        node.add_before("sum", summing(node), {node.add_before("exp", Unary{Unary::exp}, {rest})});
    rest = node.add_before("log", Unary{Unary::log}, {rest});
    node.add(Binary{Binary::add}, {rest, node.add_before("largest", or_identity(largest), {peak})});
}

void read_min(NodeReader& node) {
    const Operator largest = or_identity(reduction_of(node, Reduce::max));
    const Feed negated = node.add_before("negated", Binary{Binary::mul},
                                         {node.input(0), node.invent("sign", {{}, {-1}})});
    node.add(Binary{Binary::mul},
             {node.add_before("largest", largest, {negated}), node.invent("sign", {{}, {-1}})});
}

void read_arg_max(NodeReader& node) {
    node.add(ArgMax{node.integer("axis", 0), node.flag("keepdims", true),
                    node.flag("select_last_index")},
             {node.input(0)});
}

}  // namespace

std::vector<OperatorReader> reduction_readers() {
    const std::vector<std::string_view> along{"axes", "keepdims", "noop_with_empty_axes"};
    return {
        {"ArgMax", read_arg_max, 1, {"axis", "keepdims", "select_last_index"}},
        {"ReduceL1", read_l1, 2, along},
        {"ReduceL2", read_l2, 2, along},
        {"ReduceLogSum", read_log_sum, 2, along},
        {"ReduceLogSumExp", read_log_sum_exp, 2, along},
        {"ReduceMax", read_pooling<Reduce::max, GlobalMaxPool>, 2, along},
        {"ReduceMean", read_pooling<Reduce::mean, GlobalAveragePool>, 2, along},
        {"ReduceMin", read_min, 2, along},
        {"ReduceSum", read_sum, 2, along},
        {"ReduceSumSquare", read_sum_square, 2, along},
    };
}

}  // namespace espalier::onnx_format
