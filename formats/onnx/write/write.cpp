// A graph to the bytes of an ONNX file.
#include <onnx/shape_inference/implementation.h>

#include <algorithm>

#include "formats/onnx.h"
#include "formats/onnx/conventions.h"
#include "formats/onnx/limits.h"
#include "formats/onnx/median.h"
#include "formats/onnx/write/operators.h"
#include "formats/onnx/write/signature.h"
#include "formats/onnx/write/surroundings.h"
#include "graph/quantization.h"
#include "graph/shapes.h"
#include "graph/tensor/filters.h"

namespace espalier {
namespace onnx_format {
namespace {

constexpr std::int64_t ir_version = 8;

std::int64_t opset_for(const Graph& graph, const OnnxOptions& options) {
    std::int64_t opset = std::max(options.opset, opset_of(tail_model(graph)).value_or(0));
    for (const Node& node : graph.nodes) opset = std::max(opset, least_opset(node));
    return opset;
}

Signature fixed_signature(const Graph& graph, const std::vector<Shape>& inputs) {
    const Shapes shapes = infer_shapes(graph, inputs);
    const auto axes_of = [&](const std::string& name) {
        std::vector<Axis> axes;
        for (const std::int64_t size : shapes.at(name)) axes.push_back({size});
        return axes;
    };
    Signature signature;
    for (const Input& input : graph.inputs) signature.inputs.push_back(axes_of(input.name));
    for (const std::string& output : graph.outputs) signature.outputs.push_back(axes_of(output));
    return signature;
}

void declare(onnx::ValueInfoProto& port, const std::string& name, const std::vector<Axis>& axes,
             bool indices = false) {
    port.set_name(name);
    onnx::TypeProto::Tensor& type = *port.mutable_type()->mutable_tensor_type();
    type.set_elem_type(indices ? onnx::TensorProto::INT64 : onnx::TensorProto::FLOAT);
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

void write_constant(onnx::GraphProto& file, PartWriter& parts, const Graph& graph, const Node& node,
                    std::size_t input, Encoding encoding) {
    const std::string& name = node.inputs[input];
    const bool is_weight = has_weights(node) && input == 1;
    const auto* transposed = is_weight ? std::get_if<ConvTranspose>(&node.op) : nullptr;
    const std::optional<Tensor> levels = levels_of(graph, node, input);
    const Tensor& held = levels ? *levels : graph.constants.at(name);
    const Tensor swapped =
        transposed != nullptr ? swap_filter_axes(held, transposed->groups) : Tensor{};
    const Tensor& stored = transposed != nullptr ? swapped : held;
    if (!is_weight) encoding = Encoding::dense;
    if (!levels) return parts.add_constant(file, name, stored, encoding);
    parts.add_quantized(file, name, stored, graph.scales.at(name), transposed != nullptr ? 1 : 0,
                        encoding);
}

/// Fixed inputs are for vendors' compilers. Rockchip's fails on a HardSigmoid that has no `alpha`.
void spell_out_slopes(onnx::GraphProto& file) {
    for (onnx::NodeProto& node : *file.mutable_node()) {
        const auto is_alpha = [](const onnx::AttributeProto& each) {
            return each.name() == "alpha";
        };
        if (node.op_type() == "HardSigmoid" && std::ranges::none_of(node.attribute(), is_alpha))
            add_attribute(node, "alpha", 0.2F);
    }
}

void write_graph(onnx::GraphProto& file, const Graph& graph, const OnnxOptions& options) {
    layer_limit.check(std::ssize(graph.nodes));
    port_limit.check(std::ssize(graph.inputs) + std::ssize(graph.outputs));
    const Signature signature = options.fixed_inputs.empty()
                                    ? find_signature(graph)
                                    : fixed_signature(graph, options.fixed_inputs);
    file.set_name("model");
    for (std::size_t i = 0; i < graph.inputs.size(); ++i) {
        declare(*file.add_input(), graph.inputs[i].name, signature.inputs[i]);
    }

    PartWriter parts(graph, opset_for(graph, options), options.signed_bytes);
    std::set<std::string> constants;
    const std::set<std::string> indices = index_tensors(graph);
    std::int64_t weights = 0;
    for (const Node& node : graph.nodes) {
        for (std::size_t i = 0; i < node.inputs.size(); ++i) {
            const std::string& name = node.inputs[i];
            if (!graph.constants.contains(name) || !constants.insert(name).second) continue;
            weight_limit.check(weights += std::ssize(graph.constants.at(name).values));
            write_constant(file, parts, graph, node, i, options.encoding);
        }
        at_place(place_of(node), [&] { write_node(node, file, parts, indices); });
        node_limit.check(file.node_size());
    }
    if (!options.fixed_inputs.empty()) spell_out_slopes(file);
    for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
        const std::string& name = graph.outputs[i];
        declare(*file.add_output(), name, signature.outputs[i], indices.contains(name));
    }
    if (graph.tail) append_tail(file, tail_model(graph).graph());
    convert_ports(file, graph, parts);
}

onnx::ModelProto header_for(const Graph& graph, const OnnxOptions& options) {
    onnx::ModelProto header;
    header.set_ir_version(ir_version);
    header.set_producer_name(std::string(producer_name));
    header.add_opset_import()->set_version(opset_for(graph, options));
    const onnx::ModelProto tail = tail_model(graph);
    for (int i = 1; i < tail.opset_import_size(); ++i)
        *header.add_opset_import() = tail.opset_import(i);
    *header.mutable_functions() = tail.functions();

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

std::set<std::string> onnx_operators(const Node& node) {
    if (rounds(node)) return {"QuantizeLinear", "DequantizeLinear"};
    if (node.op == Operator{Unary{Unary::gelu}}) return {"Div", "Erf", "Add", "Mul"};
    if (node.op == Operator{Unary{Unary::mish}}) return {"Softplus", "Tanh", "Mul"};
    const auto* median = std::get_if<MedianPool>(&node.op);
    if (median == nullptr && !node.is<GlobalMedianPool>()) return {std::string(type_name(node.op))};
    std::set<std::string> types;
    for (const onnx_format::Step& step : median != nullptr ? onnx_format::expand_median(*median)
                                                           : onnx_format::expand_global_median())
        types.emplace(step.type);
    return types;
}

std::uint64_t stored_layer_bytes(const Graph& graph, const Node& layer, Encoding encoding) {
    onnx::GraphProto file;
    onnx_format::PartWriter parts(graph, OnnxOptions{}.opset);
    for (std::size_t i = 1; i < layer.inputs.size(); ++i)
        onnx_format::write_constant(file, parts, graph, layer, i, encoding);
    return file.ByteSizeLong();
}

std::int64_t least_opset(const Node& node) {
    const auto* average = std::get_if<AveragePool>(&node.op);
    if (average != nullptr && std::ranges::max(average->window.dilation) > 1) return 19;
    if (node.is<LayerNorm>()) return 17;
    return type_name(node.op) == "HardSwish" ? 14 : 13;
}

std::string serialize_onnx(const Graph& graph, const OnnxOptions& options) {
    onnx::ModelProto body;
    onnx_format::write_graph(*body.mutable_graph(), graph, options);
    const onnx::ModelProto header = onnx_format::header_for(graph, options);
    if (options.inner_shapes) {
        *body.mutable_opset_import() = header.opset_import();
        body.set_ir_version(header.ir_version());
        onnx::shape_inference::InferShapes(body);
        body.clear_opset_import();
        body.clear_ir_version();
    }
    // Joined messages parse as one. In field order the metadata would come last, and a file cut
    // short there would look whole; with the graph last, no part of a file is a model.
    std::string bytes = header.SerializeAsString();
    body.AppendToString(&bytes);
    return bytes;
}

}  // namespace espalier
