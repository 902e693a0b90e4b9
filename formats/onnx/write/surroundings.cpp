#include "formats/onnx/write/surroundings.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "formats/onnx/port_types.h"

namespace espalier::onnx_format {
namespace {

/// Adds the node that converts the port to floats, or from them, and has the other nodes use those.
void convert(onnx::GraphProto& file, onnx::ValueInfoProto& port, const PortType& type,
             bool is_input, PartWriter& parts) {
    const std::string floats = parts.new_name();
    for_each_name(file, [&](std::string& name) {
        if (name == port.name()) name = floats;
    });
    const onnx::TensorProto::DataType element = stored_element(type.element);
    port.mutable_type()->mutable_tensor_type()->set_elem_type(element);
    onnx::NodeProto node = is_input ? make_node("Cast", {port.name()}, floats)
                                    : make_node("Cast", {floats}, port.name());
    if (type.scale) {
        node.set_op_type(is_input ? "DequantizeLinear" : "QuantizeLinear");
        node.add_input(parts.add_floats(file, {{}, {*type.scale}}));
        node.add_input(
            parts.add_unnamed(file, {{}, {static_cast<float>(type.zero_point)}}, element));
    } else {
        add_attribute(node, "to", std::int64_t{is_input ? onnx::TensorProto::FLOAT : element});
    }
    *file.add_node() = std::move(node);
    auto& nodes = *file.mutable_node();
    if (is_input) std::rotate(nodes.pointer_begin(), nodes.pointer_end() - 1, nodes.pointer_end());
}

}  // namespace

onnx::ModelProto tail_model(const Graph& graph) {
    onnx::ModelProto tail;
    if (graph.tail && !tail.ParseFromString(graph.tail->nodes))
        throw InputError("its tail is damaged");
    return tail;
}

void append_tail(onnx::GraphProto& file, const onnx::GraphProto& tail) {
    file.clear_output();
    const int own_inputs = file.input_size();
    file.MergeFrom(tail);
    const auto first = file.mutable_input()->pointer_begin();
    for (int i = own_inputs; i < file.input_size(); ++i) {
        const std::string& text = file.input(i).doc_string();
        int position = i;
        std::from_chars(text.data(), text.data() + text.size(), position);
        file.mutable_input(i)->clear_doc_string();
        std::rotate(first + std::clamp(position, 0, i), first + i, first + i + 1);
    }
}

void convert_ports(onnx::GraphProto& file, const Graph& graph, PartWriter& parts) {
    for (const bool is_input : {true, false}) {
        for (onnx::ValueInfoProto& port :
             is_input ? *file.mutable_input() : *file.mutable_output()) {
            const PortType type = port_type(graph, port.name());
            if (type.element != PortType::float32) convert(file, port, type, is_input, parts);
        }
    }
}

}  // namespace espalier::onnx_format
