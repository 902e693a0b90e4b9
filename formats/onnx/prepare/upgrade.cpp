#include "formats/onnx/prepare/upgrade.h"

#include <onnx/defs/schema.h>
#include <onnx/version_converter/convert.h>

#include "base/error.h"
#include "formats/onnx.h"
#include "formats/onnx/conventions.h"
#include "formats/onnx/nodes.h"

namespace espalier::onnx_format {
namespace {

using onnx::NodeProto;

/// The converter goes by a node's type alone, and fails on one that it does not know. So such a
/// node passes through it as an Identity, with this mark, its type and its domain for a domain.
constexpr std::string_view hidden_mark = "espalier.hidden ";

void hide(NodeProto& node) {
    node.set_domain(fmt::format("{}{} {}", hidden_mark, node.op_type(), node.domain()));
    node.set_op_type("Identity");
}

/// The converter needs the shapes of an old Softmax and its kin, which a tail leaves open. So each
/// is given the matrix that it meant, and is hidden.
void respell_softmaxes(onnx::GraphProto& graph, FreshNames& names) {
    google::protobuf::RepeatedPtrField<NodeProto> nodes;
    nodes.Swap(graph.mutable_node());
    for (NodeProto& node : nodes) {
        if (!is_among(node, {"Softmax", "LogSoftmax", "Hardmax"}) || node.input_size() != 1 ||
            node.output_size() != 1) {
            *graph.add_node() = std::move(node);
            continue;
        }
        const std::string shape = names.like(node.output(0) + "_shape");
        const std::string rows = names.like(node.output(0) + "_rows");
        const std::string result = names.like(node.output(0) + "_result");
        const onnx::AttributeProto* axis = find_attribute(node, "axis");
        *graph.add_node() = make_node("Shape", {node.input(0)}, shape);
        add_attribute(*graph.add_node() = make_node("Flatten", {node.input(0)}, rows), "axis",
                      axis != nullptr ? axis->i() : 1);
        hide(*graph.add_node() = make_node(node.op_type(), {rows}, result));
        *graph.add_node() = make_node("Reshape", {result, shape}, node.output(0));
    }
}

/// Vendors put operators of their own among the standard ones.
void hide_unknown_operators(onnx::GraphProto& graph) {
    for (NodeProto& node : *graph.mutable_node()) {
        if (node.domain().starts_with(hidden_mark)) continue;
        if (!is_standard(node, node.op_type()) ||
            onnx::OpSchemaRegistry::Schema(node.op_type()) == nullptr)
            hide(node);
    }
}

void reveal_operators(onnx::GraphProto& graph) {
    for (NodeProto& node : *graph.mutable_node()) {
        if (!node.domain().starts_with(hidden_mark)) continue;
        const std::string both = node.domain().substr(hidden_mark.size());
        node.set_op_type(both.substr(0, both.rfind(' ')));
        node.set_domain(both.substr(both.rfind(' ') + 1));
    }
}

}  // namespace

void upgrade_opset(onnx::ModelProto& tail, const std::vector<std::string>& entering) {
    const std::int64_t own = tail.opset_import(0).version();
    const std::int64_t wanted = OnnxOptions{}.opset;
    if (own >= wanted) return;
    onnx::ModelProto whole = tail;
    whole.set_ir_version(onnx::IR_VERSION);
    whole.clear_functions();
    FreshNames names(*whole.mutable_graph());
    for_each_graph(*whole.mutable_graph(), [&](onnx::GraphProto& graph) {
        if (own < one_axis_softmax_opset) respell_softmaxes(graph, names);
        hide_unknown_operators(graph);
    });
    for (const std::string& name : entering) {
        onnx::ValueInfoProto& input = *whole.mutable_graph()->add_input();
        input.set_name(name);
        input.mutable_type()->mutable_tensor_type()->set_elem_type(onnx::TensorProto::FLOAT);
    }
    try {
        whole = onnx::version_conversion::ConvertVersion(whole, static_cast<int>(wanted));
    } catch (const std::exception& error) {
        throw InputError(
            "its tail that selects is of opset {}, and cannot be converted to {}: {}\n"
            "  export the model at opset {}, or cut it before the tail with --outputs or "
            "model.outputs",
            own, wanted, error.what(), wanted);
    }
    for_each_graph(*whole.mutable_graph(), reveal_operators);
    tail.mutable_opset_import(0)->set_version(wanted);
    tail.mutable_graph()->mutable_node()->Swap(whole.mutable_graph()->mutable_node());
    tail.mutable_graph()->mutable_initializer()->Swap(whole.mutable_graph()->mutable_initializer());
}

}  // namespace espalier::onnx_format
