#include "formats/onnx/write/parts.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "formats/onnx/packed.h"
#include "graph/quantization.h"

namespace espalier::onnx_format {
namespace {

using onnx::AttributeProto;
using onnx::TensorProto;

static_assert(std::endian::native == std::endian::little, "raw_data is little-endian");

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

/// As the tensor's own type: float, int8, uint8 or int32.
void set_values(TensorProto& tensor, const std::vector<float>& values) {
    if (tensor.data_type() == TensorProto::INT8) {
        set_raw(tensor, std::vector<std::int8_t>(values.begin(), values.end()));
    } else if (tensor.data_type() == TensorProto::UINT8) {
        set_raw(tensor, std::vector<std::uint8_t>(values.begin(), values.end()));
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

PartWriter::PartWriter(const Graph& graph, std::int64_t opset, bool signed_bytes)
    : opset_(opset), signed_bytes_(signed_bytes) {
    for (const Input& input : graph.inputs) taken_.insert(input.name);
    if (graph.tail) taken_.insert(graph.tail->outputs.begin(), graph.tail->outputs.end());
    for (const Node& node : graph.nodes) {
        taken_.insert(node.inputs.begin(), node.inputs.end());
        taken_.insert(node.outputs.begin(), node.outputs.end());
    }
}

void PartWriter::add_constant(onnx::GraphProto& file, const std::string& name, const Tensor& tensor,
                              Encoding encoding, Element type) {
    if (!add_encoded(file, name, tensor, encoding, type))
        set_values(add_initializer(file, name, type, tensor.shape), tensor.values);
}

bool PartWriter::add_encoded(onnx::GraphProto& file, const std::string& name, const Tensor& tensor,
                             Encoding encoding, Element type) {
    if (encoding == Encoding::dense) return false;
    onnx::GraphProto dense;
    set_values(add_initializer(dense, name, type, tensor.shape), tensor.values);
    const Issued before = issued_;
    onnx::GraphProto encoded;
    if (encoding == Encoding::sparse) {
        add_sparse(encoded, name, tensor, type);
    } else {
        add_packed(encoded, name, tensor, type);
    }
    if (encoded.ByteSizeLong() >= dense.ByteSizeLong()) {
        issued_ = before;
        return false;
    }
    file.MergeFrom(encoded);
    return true;
}

void PartWriter::add_quantized(onnx::GraphProto& file, const std::string& name,
                               const Tensor& levels, const std::vector<float>& scales,
                               std::int64_t axis, Encoding encoding) {
    const Shape shape = scales.size() == 1 ? Shape{} : Shape{std::ssize(scales)};
    const std::string stored = new_name();
    std::string zero_points;
    if (levels.shape.size() == 1) {
        add_constant(file, stored, levels, encoding, TensorProto::INT32);
        // ONNX lets a bias go without them, and Rockchip's toolkit does not.
        zero_points = add_unnamed(file, filled(shape, 0), TensorProto::INT32);
    } else {
        zero_points = add_weight_bytes(file, stored, levels, shape, axis, encoding);
    }
    const std::string scale = add_floats(file, {shape, scales});
    onnx::NodeProto& node = add_step(file, "DequantizeLinear", {stored, scale, zero_points});
    node.set_output(0, name);
    if (!shape.empty()) add_attribute(node, "axis", axis);
}

std::string PartWriter::add_weight_bytes(onnx::GraphProto& file, const std::string& name,
                                         const Tensor& levels, const Shape& scales_shape,
                                         std::int64_t axis, Encoding encoding) {
    const auto [least, most] = std::ranges::minmax(levels.values);
    const bool fits_int8 = least >= -ByteGrid::centre && most < ByteGrid::centre;
    const bool is_safe = std::max(-least, most) <= largest_safe_weight_level;
    // The sparse encodings leave out bytes of 0, so they need a zero point of 0.
    const bool encoded = fits_int8 && add_encoded(file, name, levels, encoding, TensorProto::INT8);
    if (encoded || is_safe || (fits_int8 && signed_bytes_)) {
        if (!encoded) add_constant(file, name, levels, Encoding::dense, TensorProto::INT8);
        return add_unnamed(file, filled(scales_shape, 0), TensorProto::INT8);
    }

    // ONNX Runtime's convolution wants one zero point for all channels, so they differ only if they
    // must.
    const bool shared = std::max(most, 0.0F) - std::min(least, 0.0F) <= ByteGrid::highest_byte;
    Tensor zero_points =
        filled(scales_shape, fits_int8 ? ByteGrid::centre : std::max(shared ? -least : 0, 0.0F));
    const std::size_t run = element_count({levels.shape.begin() + axis + 1, levels.shape.end()});
    const auto zero_point = [&](std::size_t i) -> float& {
        return zero_points.values[i / run % zero_points.values.size()];
    };
    for (std::size_t i = 0; i < levels.values.size(); ++i)
        zero_point(i) = std::max(zero_point(i), -levels.values[i]);
    Tensor bytes = levels;
    for (std::size_t i = 0; i < bytes.values.size(); ++i) bytes.values[i] += zero_point(i);
    add_constant(file, name, bytes, Encoding::dense, TensorProto::UINT8);
    return add_unnamed(file, zero_points, TensorProto::UINT8);
}

std::string PartWriter::activation_zero_point(onnx::GraphProto& file, int zero_point) {
    const int stored = signed_bytes_ ? zero_point - ByteGrid::centre : zero_point;
    return add_unnamed(file, filled({}, static_cast<float>(stored)),
                       signed_bytes_ ? TensorProto::INT8 : TensorProto::UINT8);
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
    return *file.add_node() = make_node(type, inputs, new_name());
}

std::string PartWriter::add_floats(onnx::GraphProto& file, const Tensor& tensor) {
    return add_unnamed(file, tensor, TensorProto::FLOAT);
}

std::string PartWriter::add_unnamed(onnx::GraphProto& file, const Tensor& tensor, Element type) {
    std::string name = new_name();
    add_constant(file, name, tensor, Encoding::dense, type);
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
