// A graph to the bytes of an ONNX file, with one overload for each operator.
#include <algorithm>

#include "formats/onnx.h"
#include "formats/onnx/limits.h"
#include "formats/onnx/signature.h"
#include "formats/onnx/write_parts.h"

namespace espalier {
namespace onnx_format {
namespace {

constexpr std::int64_t ir_version = 8;
constexpr std::int64_t usual_opset = 17;
constexpr std::int64_t dilated_average_opset = 19;

bool all_are(const Shape& values, std::int64_t wanted) {
    return std::ranges::count(values, wanted) == std::ssize(values);
}

bool is_dilated_average(const Node& node) {
    return node.is<AveragePool>() && !all_are(std::get<AveragePool>(node.op).window.dilation, 1);
}

void add_window(onnx::NodeProto& node, const Window& window) {
    add_attribute(node, "kernel_shape", window.kernel);
    add_attribute(node, "strides", window.stride);
    if (!all_are(window.dilation, 1)) add_attribute(node, "dilations", window.dilation);
    if (window.ceil_mode) add_attribute(node, "ceil_mode", std::int64_t{1});

    Shape pads = window.pad_begin;
    for (const std::int64_t pad : window.pad_end) pads.push_back(pad);
    if (window.auto_pad == AutoPad::none) {
        add_attribute(node, "pads", pads);
    } else if (all_are(pads, 0)) {
        add_attribute(node, "auto_pad",
                      window.auto_pad == AutoPad::same_upper ? "SAME_UPPER" : "SAME_LOWER");
    } else {
        throw InputError("it has both automatic and explicit padding; keep one");
    }
}

struct WriteNode {
    const Node& node;
    onnx::GraphProto& file;
    PartWriter& parts;

    onnx::NodeProto& plain() const {
        onnx::NodeProto& written = *file.add_node();
        written.set_name(node.name);
        written.set_op_type(std::string(type_name(node.op)));
        for (const std::string& name : node.inputs) written.add_input(name);
        for (const std::string& name : node.outputs) written.add_output(name);
        return written;
    }

    void operator()(const Conv& conv) const {
        if (conv.window.ceil_mode) throw InputError("ONNX has no convolution with ceil_mode");
        onnx::NodeProto& written = plain();
        add_window(written, conv.window);
        if (conv.groups != 1) add_attribute(written, "group", conv.groups);
    }

    void operator()(const Linear&) const { add_attribute(plain(), "transB", std::int64_t{1}); }

    void operator()(const BatchNorm& norm) const {
        onnx::NodeProto& written = plain();
        add_attribute(written, "epsilon", norm.epsilon);
        add_attribute(written, "momentum", norm.momentum);
    }

    void operator()(const Relu&) const { plain(); }
    void operator()(const MaxPool& pool) const { add_window(plain(), pool.window); }

    void operator()(const AveragePool& pool) const {
        onnx::NodeProto& written = plain();
        add_window(written, pool.window);
        if (pool.count_padding) add_attribute(written, "count_include_pad", std::int64_t{1});
    }

    void operator()(const MedianPool& pool) const {
        parts.add_expansion(file, {pool}, node.inputs, node.outputs[0]).set_name(node.name);
    }

    void operator()(const GlobalAveragePool&) const { plain(); }
    void operator()(const Flatten& flatten) const { add_attribute(plain(), "axis", flatten.axis); }
    void operator()(const Identity&) const { plain(); }
};

void declare(onnx::ValueInfoProto& port, const std::string& name, const std::vector<Axis>& axes) {
    port.set_name(name);
    onnx::TypeProto::Tensor& type = *port.mutable_type()->mutable_tensor_type();
    type.set_elem_type(onnx::TensorProto::FLOAT);
    onnx::TensorShapeProto& shape = *type.mutable_shape();
    for (const Axis& axis : axes) {
        onnx::TensorShapeProto::Dimension& dimension = *shape.add_dim();
        if (axis.size != free_size) {
            dimension.set_dim_value(axis.size);
        } else if (!axis.name.empty()) {
            dimension.set_dim_param(axis.name);
        }
    }
}

void write_graph(onnx::GraphProto& file, const Graph& graph, Encoding encoding) {
    layer_limit.check(std::ssize(graph.nodes));
    port_limit.check(std::ssize(graph.inputs) + std::ssize(graph.outputs));
    const Signature signature = find_signature(graph);
    file.set_name("model");
    for (std::size_t i = 0; i < graph.inputs.size(); ++i) {
        declare(*file.add_input(), graph.inputs[i].name, signature.inputs[i]);
    }
    for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
        declare(*file.add_output(), graph.outputs[i], signature.outputs[i]);
    }

    PartWriter parts(graph);
    std::int64_t weights = 0;
    for (const Node& node : graph.nodes) {
        for (const std::string& name : node.inputs) {
            const auto constant = graph.constants.find(name);
            if (constant == graph.constants.end()) continue;
            weight_limit.check(weights += std::ssize(constant->second.values));
            const bool prunable = has_weights(node) && name == weight_name(node);
            parts.add_constant(file, name, constant->second, prunable ? encoding : Encoding::dense);
        }
        at_place(place_of(node), [&] { std::visit(WriteNode{node, file, parts}, node.op); });
        node_limit.check(file.node_size());
    }
}

onnx::ModelProto header_for(const Graph& graph) {
    onnx::ModelProto header;
    header.set_ir_version(ir_version);
    header.set_producer_name("espalier");
    header.add_opset_import()->set_version(
        std::ranges::any_of(graph.nodes, is_dilated_average) ? dilated_average_opset : usual_opset);

    std::map<std::string, std::string> metadata = graph.metadata;
    for (const Input& input : graph.inputs) {
        metadata[std::string(input_shape_key) + input.name] = format_integers(input.shape);
    }
    for (const auto& [key, value] : metadata) {
        onnx::StringStringEntryProto& entry = *header.add_metadata_props();
        entry.set_key(key);
        entry.set_value(value);
    }
    return header;
}

}  // namespace
}  // namespace onnx_format

std::string serialize_onnx(const Graph& graph, const OnnxOptions& options) {
    onnx::ModelProto body;
    onnx_format::write_graph(*body.mutable_graph(), graph, options.encoding);
    // Joined messages parse as one. In field order the metadata would come last, and a file cut
    // short there would look whole; with the graph last, no part of a file is a model.
    std::string bytes = onnx_format::header_for(graph).SerializeAsString();
    body.AppendToString(&bytes);
    return bytes;
}

}  // namespace espalier
