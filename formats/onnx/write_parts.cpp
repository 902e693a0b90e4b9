#include "formats/onnx/write_parts.h"

#include <fmt/core.h>

#include <bit>

#include "formats/onnx/packed.h"

namespace espalier::onnx_format {
namespace {

using onnx::AttributeProto;
using onnx::TensorProto;

static_assert(std::endian::native == std::endian::little, "raw_data is little-endian");

AttributeProto& new_attribute(onnx::NodeProto& node, std::string_view name,
                              AttributeProto::AttributeType type) {
    AttributeProto& attribute = *node.add_attribute();
    attribute.set_name(std::string(name));
    attribute.set_type(type);
    return attribute;
}

void describe(TensorProto& tensor, TensorProto::DataType type, const Shape& shape) {
    tensor.set_data_type(type);
    for (const std::int64_t size : shape) tensor.add_dims(size);
}

TensorProto& add_initializer(onnx::GraphProto& file, const std::string& name,
                             TensorProto::DataType type, const Shape& shape) {
    TensorProto& tensor = *file.add_initializer();
    tensor.set_name(name);
    describe(tensor, type, shape);
    return tensor;
}

template <class Stored>
void set_raw(TensorProto& tensor, const std::vector<Stored>& values) {
    tensor.set_raw_data(values.data(), values.size() * sizeof(Stored));
}

/// As the tensor's own type: float, int8 or int32.
void set_values(TensorProto& tensor, const std::vector<float>& values) {
    if (tensor.data_type() == TensorProto::INT8) {
        set_raw(tensor, std::vector<std::int8_t>(values.begin(), values.end()));
    } else if (tensor.data_type() == TensorProto::INT32) {
        set_raw(tensor, std::vector<std::int32_t>(values.begin(), values.end()));
    } else {
        set_raw(tensor, values);
    }
}

/// Indices go in `int64_data`, whose varints take two or three bytes where `raw_data` takes eight.
void add_sparse(onnx::GraphProto& file, const std::string& name, const Tensor& tensor,
                TensorProto::DataType type) {
    onnx::NodeProto& node = *file.add_node();
    node.set_op_type("Constant");
    node.add_output(name);
    onnx::SparseTensorProto& sparse =
        *new_attribute(node, "sparse_value", AttributeProto::SPARSE_TENSOR).mutable_sparse_tensor();
    for (const std::int64_t size : tensor.shape) sparse.add_dims(size);

    std::vector<float> values;
    const std::int64_t count = std::ssize(tensor.values);
    for (std::int64_t i = 0; i < count; ++i) {
        // Not every reader takes an empty tensor, so one that is all zeros stores its last.
        if (tensor.values[i] == 0 && (i + 1 < count || !values.empty())) continue;
        values.push_back(tensor.values[i]);
        sparse.mutable_indices()->add_int64_data(i);
    }
    describe(*sparse.mutable_indices(), TensorProto::INT64, {std::ssize(values)});
    describe(*sparse.mutable_values(), type, {std::ssize(values)});
    set_values(*sparse.mutable_values(), values);
}

}  // namespace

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

PartWriter::PartWriter(const Graph& graph, std::int64_t opset) : opset_(opset) {
    for (const Input& input : graph.inputs) taken_.insert(input.name);
    for (const Node& node : graph.nodes) {
        taken_.insert(node.inputs.begin(), node.inputs.end());
        taken_.insert(node.outputs.begin(), node.outputs.end());
    }
}

void PartWriter::add_constant(onnx::GraphProto& file, const std::string& name, const Tensor& tensor,
                              Encoding encoding, Element type) {
    onnx::GraphProto dense;
    set_values(add_initializer(dense, name, type, tensor.shape), tensor.values);
    if (encoding != Encoding::dense) {
        const Issued before = issued_;
        onnx::GraphProto encoded;
        if (encoding == Encoding::sparse) {
            add_sparse(encoded, name, tensor, type);
        } else {
            add_packed(encoded, name, tensor, type);
        }
        if (encoded.ByteSizeLong() < dense.ByteSizeLong()) {
            file.MergeFrom(encoded);
            return;
        }
        issued_ = before;
    }
    file.add_initializer()->Swap(dense.mutable_initializer(0));
}

void PartWriter::add_quantized(onnx::GraphProto& file, const std::string& name,
                               const Tensor& levels, const std::vector<float>& scales,
                               std::int64_t axis, Encoding encoding) {
    const bool is_bias = levels.shape.size() == 1;
    const Shape shape = scales.size() == 1 ? Shape{} : Shape{std::ssize(scales)};
    std::vector inputs{new_name()};
    add_constant(file, inputs[0], levels, encoding,
                 is_bias ? TensorProto::INT32 : TensorProto::INT8);
    inputs.push_back(add_floats(file, {shape, scales}));
    if (!is_bias) inputs.push_back(zero_points(file, shape));
    onnx::NodeProto& node = add_step(file, "DequantizeLinear", inputs);
    node.set_output(0, name);
    if (!shape.empty()) add_attribute(node, "axis", axis);
}

std::string PartWriter::zero_points(onnx::GraphProto& file, const Shape& shape, float value) {
    std::string name = new_name();
    add_constant(file, name, filled(shape, value), Encoding::dense, TensorProto::INT8);
    return name;
}

onnx::NodeProto& PartWriter::add_expansion(onnx::GraphProto& file, const Tag& tag,
                                           const std::vector<std::string>& arguments,
                                           const std::string& output) {
    const int first = file.node_size();
    const Expansion steps = expand(tag);
    for (const Step& step : steps) {
        onnx::NodeProto& node = *file.add_node();
        node.set_op_type(std::string(step.type));
        for (const Operand& input : step.inputs) {
            if (const auto* argument = std::get_if<Argument>(&input)) {
                node.add_input(arguments.at(argument->index));
            } else if (const auto* result = std::get_if<Result>(&input)) {
                node.add_input(file.node(first + static_cast<int>(result->step)).output(0));
            } else {
                node.add_input(literal_name(file, std::get<Literal>(input)));
            }
        }
        for (int i = 0; i < step.outputs; ++i) {
            node.add_output(i == 0 && &step == &steps.back() ? output : new_name());
        }
        for (const auto& attribute : step.attributes) {
            std::visit([&](auto value) { add_attribute(node, attribute.first, value); },
                       attribute.second);
        }
    }
    onnx::NodeProto& last = *file.mutable_node(file.node_size() - 1);
    last.set_doc_string(format_tag(tag));
    return last;
}

onnx::NodeProto& PartWriter::add_step(onnx::GraphProto& file, std::string_view type,
                                      const std::vector<std::string>& inputs) {
    onnx::NodeProto& node = *file.add_node();
    node.set_op_type(std::string(type));
    for (const std::string& name : inputs) node.add_input(name);
    node.add_output(new_name());
    return node;
}

std::string PartWriter::add_floats(onnx::GraphProto& file, const Tensor& tensor) {
    std::string name = new_name();
    add_constant(file, name, tensor, Encoding::dense);
    return name;
}

std::string PartWriter::new_name() {
    std::string name;
    do {
        name = fmt::format("_{:x}", issued_.names++);
    } while (taken_.contains(name));
    return name;
}

std::string PartWriter::literal_name(onnx::GraphProto& file, const Literal& literal) {
    std::string& name = issued_.literals[literal];
    if (!name.empty()) return name;
    name = new_name();
    const bool wide = literal.type == Literal::Type::int64;
    TensorProto& tensor = add_initializer(
        file, name, wide ? TensorProto::INT64 : TensorProto::INT32, literal.shape());
    for (const std::int64_t value : literal.values) {
        if (wide) {
            tensor.add_int64_data(value);
        } else {
            tensor.add_int32_data(static_cast<std::int32_t>(value));
        }
    }
    return name;
}

void PartWriter::add_packed(onnx::GraphProto& file, const std::string& name, const Tensor& tensor,
                            Element type) {
    const PackedData data = pack(tensor);
    const std::string mask = new_name();
    const std::string values = new_name();
    add_initializer(file, mask, TensorProto::UINT8, {std::ssize(data.mask), 1})
        .set_raw_data(data.mask);
    set_values(add_initializer(file, values, type, {std::ssize(data.values)}), data.values);
    add_expansion(file, {PackedWeight{tensor.shape}}, {mask, values}, name);
}

}  // namespace espalier::onnx_format
