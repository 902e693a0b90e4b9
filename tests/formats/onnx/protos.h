// ONNX files as Protocol Buffers' messages, for tests to make, change and look into.
#pragma once

#include <onnx/defs/parser.h>

#include "formats/onnx.h"
#include "tests/support/expect.h"

namespace espalier {

using onnx::ModelProto;
using onnx::NodeProto;
using onnx::TensorProto;

/// A model at the versions that PyTorch writes, from a graph in ONNX's text syntax.
inline ModelProto model_of(const std::string& graph) {
    ModelProto model;
    const std::string text = "<ir_version: 10, opset_import: [\"\" : 20]> model " + graph;
    const onnx::Common::Status status = onnx::OnnxParser::Parse(model, text.c_str());
    EXPECT_TRUE(status.IsOK()) << status.ErrorMessage();
    return model;
}

inline ModelProto written(const Graph& graph, Encoding encoding = Encoding::dense) {
    ModelProto model;
    EXPECT_TRUE(model.ParseFromString(serialize_onnx(graph, {encoding})));
    return model;
}

inline Graph load(const ModelProto& model, const std::filesystem::path& path = "net.onnx") {
    return parse_onnx(model.SerializeAsString(), path);
}

inline std::string refusal(const ModelProto& model,
                           const std::filesystem::path& path = "net.onnx") {
    return error_of([&] { load(model, path); });
}

inline NodeProto& first_node(ModelProto& model, const std::string& type) {
    for (NodeProto& node : *model.mutable_graph()->mutable_node()) {
        if (node.op_type() == type) return node;
    }
    throw std::runtime_error("no " + type);
}

inline TensorProto& initializer(ModelProto& model, const std::string& name) {
    for (TensorProto& tensor : *model.mutable_graph()->mutable_initializer()) {
        if (tensor.name() == name) return tensor;
    }
    throw std::runtime_error("no " + name);
}

inline std::vector<std::string> layers_of(const Graph& graph) {
    std::vector<std::string> layers;
    layers.reserve(graph.nodes.size());
    for (const Node& node : graph.nodes) {
        layers.push_back(fmt::format("{} {}", node.name, type_name(node.op)));
    }
    return layers;
}

inline std::string declared(const onnx::ValueInfoProto& port) {
    std::string text;
    for (const auto& axis : port.type().tensor_type().shape().dim()) {
        text += axis.has_dim_value() ? std::to_string(axis.dim_value()) : axis.dim_param();
        text += ',';
    }
    return text;
}

inline ModelProto small_gemm() {
    return model_of(R"((float[N,3] x) => (float[N,2] y) <float[2,3] w = {1, 0, 0, 0, 5, 6}>
                       { y = Gemm <transB = 1> (x, w) })");
}

}  // namespace espalier
