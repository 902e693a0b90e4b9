// Reads the operators that work element by element, and softmax.
#include <algorithm>
#include <limits>

#include "formats/onnx/conventions.h"
#include "formats/onnx/read/node_reader.h"
#include "graph/operators/axes.h"

namespace espalier::onnx_format {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

/// Before this opset a second operand is lined up with an axis of the first, not with its end.
constexpr std::int64_t numpy_broadcast_opset = 7;

template <Unary::Function function>
void read_unary(NodeReader& node) {
    node.add(Unary{function}, {node.input(0)});
}

void read_leaky_relu(NodeReader& node) {
    node.add(Unary{Unary::leaky_relu, node.real("alpha", 0.01F)}, {node.input(0)});
}

void read_elu(NodeReader& node) {
    node.add(Unary{Unary::elu, node.real("alpha", 1)}, {node.input(0)});
}

void read_selu(NodeReader& node) {
    const Unary elu{Unary::elu, node.real("alpha", 1.67326319F)};
    node.add(Binary{Binary::mul}, {node.add_before("elu", elu, {node.input(0)}),
                                   node.invent("gamma", {{}, {node.real("gamma", 1.05070102F)}})});
}

/// Under `approximate`, it is x * sigmoid(sqrt(8 / pi) * (x + 0.044715 x^3)).
void read_gelu(NodeReader& node) {
    const Feed x = node.input(0);
    const std::string approximate = node.text("approximate", "none");
    if (approximate == "none") return node.add(Unary{Unary::gelu}, {x});
    if (approximate != "tanh") throw Unsupported("with approximate '{}'", approximate);
    constexpr float slope = 1.59576912F;
    const Binary times{Binary::mul};
    Feed gate = node.add_before("square", times, {x, x});
    gate = node.add_before("bend", times, {gate, node.invent("curve", {{}, {0.044715F * slope}})});
    gate =
        node.add_before("gain", Binary{Binary::add}, {gate, node.invent("slope", {{}, {slope}})});
    gate = node.add_before("gate", Unary{Unary::sigmoid},
                           {node.add_before("cubic", times, {gate, x})});
    node.add(times, {x, gate});
}

void read_hard_sigmoid(NodeReader& node) {
    node.add(Unary{Unary::hard_sigmoid, node.real("alpha", 0.2F), node.real("beta", 0.5F)},
             {node.input(0)});
}

void read_clip(NodeReader& node) {
    node.add(Unary{Unary::clip, node.real(1, "min", -infinity), node.real(2, "max", infinity)},
             {node.input(0)});
}

/// Gives the second input the trailing axes that line it up with `axis` of the first.
Feed lined_up(NodeReader& node, std::int64_t axis) {
    const std::int64_t axes =
        node.rank(0) - static_cast<std::int64_t>(axis_index(axis, node.rank(0)));
    if (axes <= node.rank(1)) return node.input(1);
    if (!node.is_constant(1))
        return node.add_before("line_up", Unsqueeze{axes_between(node.rank(1), axes)},
                               {node.input(1)});
    Feed constant = node.weight(1);
    constant.value->shape.resize(axes, 1);
    return constant;
}

template <Binary::Function function>
void read_binary(NodeReader& node) {
    Feed second = node.input(1);
    if (node.flag("broadcast") && node.has_attribute("axis")) {
        second = lined_up(node, node.integer("axis", 0));
    } else if (function == Binary::pow && !node.verbatim() && !node.is_constant(0) &&
               node.is_constant(1)) {
        second.value = node.constant_of_any_type(1);
    }
    node.add(Binary{function}, {node.input(0), second});
}

template <Binary::Function function>
void read_chain(NodeReader& node) {
    const int last = node.input_count() - 1;
    Feed so_far = node.input(0);
    if (last == 0) return node.add(Identity{}, {so_far});
    for (int i = 1; i < last; ++i)
        so_far = node.add_before(std::to_string(i), Binary{function}, {so_far, node.input(i)});
    node.add(Binary{function}, {so_far, node.input(last)});
}

void read_prelu(NodeReader& node) {
    Feed slope = node.weight(1);
    if (node.opset() < numpy_broadcast_opset && node.rank(1) == 1 && node.rank(0) > 2)
        slope = lined_up(node, 1);
    node.add(Binary{Binary::prelu}, {node.input(0), slope});
}

void read_dropout(NodeReader& node) {
    if (node.integers(2, "", {0}) != Shape{0}) throw Unsupported("in training mode");
    node.add(Dropout{node.real(1, "ratio", 0.5F)}, {node.input(0)});
}

template <bool log>
void read_softmax(NodeReader& node) {
    if (node.opset() >= one_axis_softmax_opset)
        return node.add(Softmax{node.integer("axis", -1), log}, {node.input(0)});

    const ProbedShape shape = node.shape(0);
    const auto axis = static_cast<std::int64_t>(axis_index(node.integer("axis", 1), node.rank(0)));
    const auto is_unit = [&](std::int64_t i) { return shape.own()[i] == 1 && !shape.is_free(i); };
    if (std::ranges::all_of(axes_between(axis + 1, node.rank(0)), is_unit))
        return node.add(Softmax{axis, log}, {node.input(0)});

    Shape rows(axis, 0);
    rows.push_back(-1);
    Feed x = node.add_before("flatten", Reshape{rows}, {node.input(0)});
    x = node.add_before("rows", Softmax{axis, log}, {x});
    node.add(reshape_to(node, node.shape(x), sizes_of(shape)), {x});
}

}  // namespace

std::vector<OperatorReader> arithmetic_readers() {
    const std::vector<std::string_view> old_broadcast{"axis", "broadcast"};
    return {
        {"Add", read_binary<Binary::add>, 2, old_broadcast},
        {"Clip", read_clip, 3, {"max", "min"}},
        {"Div", read_binary<Binary::div>, 2, old_broadcast},
        {"Dropout", read_dropout, 3, {"is_test", "ratio", "seed"}},
        {"Elu", read_elu, 1, {"alpha"}},
        {"Erf", read_unary<Unary::erf>, 1},
        {"Exp", read_unary<Unary::exp>, 1},
        {"Gelu", read_gelu, 1, {"approximate"}},
        {"HardSigmoid", read_hard_sigmoid, 1, {"alpha", "beta"}},
        {"HardSwish", read_unary<Unary::hard_swish>, 1},
        {"LeakyRelu", read_leaky_relu, 1, {"alpha"}},
        {"Log", read_unary<Unary::log>, 1},
        {"LogSoftmax", read_softmax<true>, 1, {"axis"}},
        {"Max", read_chain<Binary::max>, any_number},
        {"Min", read_chain<Binary::min>, any_number},
        {"Mish", read_unary<Unary::mish>, 1},
        {"Mul", read_binary<Binary::mul>, 2, old_broadcast},
        {"PRelu", read_prelu, 2},
        {"Pow", read_binary<Binary::pow>, 2, old_broadcast},
        {"Relu", read_plain<Relu>, 1},
        {"Selu", read_selu, 1, {"alpha", "gamma"}},
        {"Sigmoid", read_unary<Unary::sigmoid>, 1},
        {"Softmax", read_softmax<false>, 1, {"axis"}},
        {"Softplus", read_unary<Unary::softplus>, 1},
        {"Sqrt", read_unary<Unary::sqrt>, 1},
        {"Sub", read_binary<Binary::sub>, 2, old_broadcast},
        {"Sum", read_chain<Binary::add>, any_number},
        {"Tanh", read_unary<Unary::tanh>, 1},
    };
}

}  // namespace espalier::onnx_format
