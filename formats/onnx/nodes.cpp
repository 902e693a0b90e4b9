#include "formats/onnx/nodes.h"

#include <algorithm>

namespace espalier::onnx_format {

using onnx::AttributeProto;

bool is_standard(const onnx::NodeProto& node, std::string_view type) {
    return node.op_type() == type && (node.domain().empty() || node.domain() == "ai.onnx");
}

bool is_among(const onnx::NodeProto& node, std::initializer_list<std::string_view> types) {
    return std::ranges::any_of(types,
                               [&](std::string_view type) { return is_standard(node, type); });
}

std::optional<std::int64_t> opset_of(const onnx::ModelProto& model) {
    for (const onnx::OperatorSetIdProto& opset : model.opset_import()) {
        if (opset.domain().empty() || opset.domain() == "ai.onnx") return opset.version();
    }
    return std::nullopt;
}

onnx::NodeProto make_node(std::string_view type, const std::vector<std::string>& inputs,
                          const std::string& output) {
    onnx::NodeProto node;
    node.set_op_type(std::string(type));
    for (const std::string& name : inputs) node.add_input(name);
    node.add_output(output);
    return node;
}

AttributeProto& new_attribute(onnx::NodeProto& node, std::string_view name,
                              AttributeProto::AttributeType type) {
    AttributeProto& attribute = *node.add_attribute();
    attribute.set_name(std::string(name));
    attribute.set_type(type);
    return attribute;
}

void add_attribute(onnx::NodeProto& node, std::string_view name, std::int64_t value) {
    new_attribute(node, name, AttributeProto::INT).set_i(value);
}

void add_attribute(onnx::NodeProto& node, std::string_view name, float value) {
    new_attribute(node, name, AttributeProto::FLOAT).set_f(value);
}

void add_attribute(onnx::NodeProto& node, std::string_view name, std::string_view value) {
    new_attribute(node, name, AttributeProto::STRING).set_s(std::string(value));
}

void add_attribute(onnx::NodeProto& node, std::string_view name, const Shape& values) {
    AttributeProto& attribute = new_attribute(node, name, AttributeProto::INTS);
    for (const std::int64_t value : values) attribute.add_ints(value);
}

const AttributeProto* find_attribute(const onnx::NodeProto& node, std::string_view name) {
    const auto found = std::ranges::find(node.attribute(), name, &AttributeProto::name);
    return found == node.attribute().end() ? nullptr : &*found;
}

std::vector<std::string> reads_of(const onnx::NodeProto& node) {
    std::vector<std::string> names(node.input().begin(), node.input().end());
    for (const AttributeProto& attribute : node.attribute()) {
        const onnx::GraphProto& inner = attribute.g();
        std::set<std::string> own;
        for (const auto& input : inner.input()) own.insert(input.name());
        for (const auto& constant : inner.initializer()) own.insert(constant.name());
        for (const onnx::NodeProto& step : inner.node()) {
            for (const std::string& name : reads_of(step)) {
                if (!own.contains(name)) names.push_back(name);
            }
            own.insert(step.output().begin(), step.output().end());
        }
    }
    std::erase(names, "");
    return names;
}

void for_each_graph(onnx::GraphProto& graph, const std::function<void(onnx::GraphProto&)>& visit) {
    visit(graph);
    for (onnx::NodeProto& node : *graph.mutable_node()) {
        for (AttributeProto& attribute : *node.mutable_attribute()) {
            if (attribute.has_g()) for_each_graph(*attribute.mutable_g(), visit);
        }
    }
}

void for_each_name(onnx::GraphProto& graph, const std::function<void(std::string&)>& visit) {
    const auto visit_all = [&](auto& parts) {
        for (auto& part : parts) visit(*part.mutable_name());
    };
    for_each_graph(graph, [&](onnx::GraphProto& each) {
        visit_all(*each.mutable_initializer());
        for (onnx::NodeProto& node : *each.mutable_node()) {
            for (auto* names : {node.mutable_input(), node.mutable_output()}) {
                for (std::string& name : *names) {
                    if (!name.empty()) visit(name);
                }
            }
        }
        if (&each == &graph) return;
        visit_all(*each.mutable_input());
        visit_all(*each.mutable_output());
        visit_all(*each.mutable_value_info());
    });
}

FreshNames::FreshNames(onnx::GraphProto& file) {
    for_each_name(file, [&](const std::string& name) { taken_.insert(name); });
    for (const onnx::ValueInfoProto& input : file.input()) taken_.insert(input.name());
}

std::string FreshNames::like(const std::string& wanted) {
    std::string name = wanted;
    for (std::size_t number = taken_.size(); !taken_.insert(name).second; ++number)
        name = wanted + "_" + std::to_string(number);
    return name;
}

void keep_nodes(onnx::GraphProto& file, const std::function<bool(const onnx::NodeProto&)>& stays) {
    auto& nodes = *file.mutable_node();
    nodes.erase(std::stable_partition(nodes.begin(), nodes.end(), stays), nodes.end());
}

}  // namespace espalier::onnx_format
