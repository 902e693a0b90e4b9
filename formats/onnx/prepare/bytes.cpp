#include "formats/onnx/prepare/bytes.h"

#include <algorithm>
#include <array>
#include <utility>

#include "formats/onnx/conventions.h"

namespace espalier::onnx_format {
namespace {

using onnx::NodeProto;

/// Each operand of an integer layer is three inputs: its bytes, their scale and their zero point.
struct IntegerLayer {
    std::string_view type;
    std::string_view as_floats;
    /// The first input of the first operand, and how many operands there are; 0 for all the rest.
    int first;
    int operands;
    /// The input that has the output's scale, before its zero point.
    int output_grid;
    /// One of int32, on the product of the operands' scales.
    std::optional<int> bias = std::nullopt;
};

constexpr std::array<IntegerLayer, 11> integer_layers{{
    {"QLinearConv", "Conv", 0, 2, 6, 8},
    {"QLinearMatMul", "MatMul", 0, 2, 6},
    {"QGemm", "Gemm", 0, 2, 7, 6},
    {"QLinearAdd", "Add", 0, 2, 6},
    {"QLinearMul", "Mul", 0, 2, 6},
    {"QLinearConcat", "Concat", 2, 0, 0},
    {"QLinearSigmoid", "Sigmoid", 0, 1, 3},
    {"QLinearLeakyRelu", "LeakyRelu", 0, 1, 3},
    {"QLinearSoftmax", "Softmax", 0, 1, 3},
    {"QLinearAveragePool", "AveragePool", 0, 1, 3},
    {"QLinearGlobalAveragePool", "GlobalAveragePool", 0, 1, 3},
}};

std::string input_or_none(const NodeProto& node, int index) {
    return index < node.input_size() ? node.input(index) : "";
}

std::int64_t integer_of(const NodeProto& node, std::string_view name) {
    const onnx::AttributeProto* attribute = find_attribute(node, name);
    return attribute != nullptr ? attribute->i() : 0;
}

/// Null for a node that is none, or that must be refused under its own name. With no zero point for
/// its output, only its input would show whether that is signed.
const IntegerLayer* integer_layer(const NodeProto& node, std::int64_t opset) {
    // A QLinearSoftmax says which opset's Softmax it is, and that need not be the file's.
    if (find_attribute(node, "opset") != nullptr &&
        (integer_of(node, "opset") < one_axis_softmax_opset) != (opset < one_axis_softmax_opset))
        return nullptr;
    const auto* layer = std::ranges::find(integer_layers, node.op_type(), &IntegerLayer::type);
    if (layer == integer_layers.end() || node.output_size() != 1 ||
        !(is_standard(node, layer->type) || node.domain() == "com.microsoft") ||
        integer_of(node, "channels_last") != 0)
        return nullptr;
    const bool has_scale = !input_or_none(node, layer->output_grid).empty();
    const bool has_zero = !input_or_none(node, layer->output_grid + 1).empty();
    return (has_scale ? has_zero : layer->as_floats == "Gemm") ? layer : nullptr;
}

/// Builds the file's list of nodes anew.
class ByteRewriter {
public:
    explicit ByteRewriter(onnx::GraphProto& file) : file_(file), names_(file) {
        old_.Swap(file.mutable_node());
    }

    google::protobuf::RepeatedPtrField<NodeProto>& old_nodes() { return old_; }

    NodeProto& add(NodeProto node) { return *file_.add_node() = std::move(node); }

    std::string dequantized(const std::string& bytes, const GridNames& grid,
                            std::int64_t axis = 1) {
        NodeProto& node = add(make_node("DequantizeLinear", {bytes, grid.scale, grid.zero_point},
                                        names_.like(bytes + "_real")));
        add_attribute(node, "axis", axis);
        return node.output(0);
    }

    /// Adds `layer`, and rounds each of its outputs.
    void add_rounded(NodeProto layer, const GridNames& grid) {
        NodeProto& added = add(std::move(layer));
        for (std::string& output : *added.mutable_output()) {
            if (output.empty()) continue;
            const std::string bytes = std::exchange(output, names_.like(output + "_real"));
            add(make_node("QuantizeLinear", {output, grid.scale, grid.zero_point}, bytes));
        }
    }

    void expand(const NodeProto& node, const IntegerLayer& layer) {
        NodeProto floats = make_node(layer.as_floats, {}, node.output(0));
        floats.set_name(node.name());
        for (const onnx::AttributeProto& attribute : node.attribute()) {
            if (attribute.name() != "channels_last" && attribute.name() != "opset")
                *floats.add_attribute() = attribute;
            if (layer.as_floats == "Gemm" && attribute.name() == "alpha")
                add_attribute(floats, "beta", attribute.f());
        }
        const bool outputs_first = layer.as_floats == "Conv" || integer_of(node, "transB") != 0;
        const int end = layer.operands > 0 ? layer.first + 3 * layer.operands : node.input_size();
        for (int i = layer.first; i < end; i += 3) {
            floats.add_input(dequantized(input_or_none(node, i),
                                         {input_or_none(node, i + 1), input_or_none(node, i + 2)},
                                         outputs_first ? 0 : -1));
        }
        if (layer.bias && !input_or_none(node, *layer.bias).empty()) {
            const std::string& bias = node.input(*layer.bias);
            const std::string scale = names_.like(bias + "_scale");
            add(make_node("Mul", {node.input(1), node.input(4)}, scale));
            floats.add_input(dequantized(bias, {scale}, -1));
        }
        const GridNames grid{input_or_none(node, layer.output_grid),
                             input_or_none(node, layer.output_grid + 1)};
        if (grid.scale.empty()) {
            add(std::move(floats));
        } else {
            add_rounded(std::move(floats), grid);
        }
    }

private:
    onnx::GraphProto& file_;
    FreshNames names_;
    google::protobuf::RepeatedPtrField<NodeProto> old_;
};

}  // namespace

void expand_integer_layers(onnx::GraphProto& file, std::int64_t opset) {
    const auto layer_of = [&](const NodeProto& node) { return integer_layer(node, opset); };
    if (std::ranges::none_of(file.node(), layer_of)) return;
    ByteRewriter rewriter(file);
    for (NodeProto& node : rewriter.old_nodes()) {
        if (const IntegerLayer* layer = layer_of(node)) {
            rewriter.expand(node, *layer);
        } else {
            rewriter.add(std::move(node));
        }
    }
}

bool carries_bytes(const NodeProto& node) {
    if (node.input_size() == 0) return false;
    const onnx::AttributeProto* mode = find_attribute(node, "mode");
    // With no value, a Pad adds bytes of 0, which need not stand for 0.
    if (is_standard(node, "Pad"))
        return !input_or_none(node, 2).empty() || (mode != nullptr && mode->s() != "constant");
    return is_among(
        node, {"DepthToSpace", "Flatten", "Gather", "Identity", "MaxPool", "Reshape", "Resize",
               "Slice", "SpaceToDepth", "Split", "Squeeze", "Transpose", "Unsqueeze"});
}

GridNames grid_names(const NodeProto& quantizing) {
    return {input_or_none(quantizing, 1), input_or_none(quantizing, 2)};
}

std::map<std::string, GridNames> expand_byte_carriers(onnx::GraphProto& file) {
    std::map<std::string, GridNames> grids;
    ByteRewriter rewriter(file);
    for (NodeProto& node : rewriter.old_nodes()) {
        if (is_standard(node, "QuantizeLinear") && node.output_size() == 1)
            grids[node.output(0)] = grid_names(node);
        if (!carries_bytes(node) || !grids.contains(node.input(0))) {
            rewriter.add(std::move(node));
            continue;
        }
        const GridNames grid = grids.at(node.input(0));
        node.set_input(0, rewriter.dequantized(node.input(0), grid));
        if (is_standard(node, "Pad") && !input_or_none(node, 2).empty())
            node.set_input(2, rewriter.dequantized(node.input(2), grid));
        for (const std::string& output : node.output()) grids[output] = grid;
        rewriter.add_rounded(std::move(node), grid);
    }
    return grids;
}

}  // namespace espalier::onnx_format
