#include "formats/onnx/constants.h"

#include <algorithm>

#include "formats/onnx/limits.h"
#include "formats/onnx/packed.h"
#include "formats/onnx/tensors.h"

namespace espalier::onnx_format {
namespace {

using onnx::TensorProto;

std::string place_of(const std::string& name) {
    return fmt::format("tensor '{}'", name);
}

}  // namespace

bool is_standard(const onnx::NodeProto& node, std::string_view type) {
    return node.op_type() == type && (node.domain().empty() || node.domain() == "ai.onnx");
}

Constants::Constants(const onnx::GraphProto& file, std::filesystem::path folder)
    : folder_(std::move(folder)) {
    for (const TensorProto& tensor : file.initializer()) add(tensor.name(), &tensor);
    for (const onnx::SparseTensorProto& sparse : file.sparse_initializer()) {
        add(sparse.values().name(), &sparse);
    }
    for (const onnx::NodeProto& node : file.node()) {
        if (!is_standard(node, "Constant")) continue;
        if (node.output_size() != 1 || node.attribute_size() != 1) {
            throw InputError("the Constant '{}' needs one output and one value", node.name());
        }
        add(node.output(0), value_of(node));
    }
}

void Constants::add_alias(const std::string& alias, const std::string& name) {
    add(alias, sources_.at(name));
}

void Constants::add_packed(const std::string& name, const Shape& shape, const std::string& mask,
                           const std::string& values) {
    const Packed packed{shape, dense(mask), dense(values)};
    if (packed.mask == nullptr || packed.mask->data_type() != TensorProto::UINT8 ||
        packed.mask->dims_size() != 2 || packed.mask->dims(1) != 1 || packed.values == nullptr ||
        packed.values->dims_size() != 1) {
        throw InputError("{}: a packed weight needs a column of bytes and a list of values",
                         place_of(name));
    }
    add(name, packed);
}

bool Constants::equals(const std::string& name, const Literal& literal) const {
    const TensorProto* tensor = dense(name);
    const auto type =
        literal.type == Literal::Type::int64 ? TensorProto::INT64 : TensorProto::INT32;
    return tensor != nullptr && tensor->data_type() == type &&
           std::ranges::equal(tensor->dims(), literal.shape()) &&
           decode_integers(*tensor, folder_) == literal.values;
}

Tensor Constants::floats(const std::string& name) {
    return at_place(place_of(name), [&] {
        return std::visit([this](const auto& source) { return decode(source); }, sources_.at(name));
    });
}

Shape Constants::integers(const std::string& name) const {
    return at_place(place_of(name), [&] {
        const TensorProto* tensor = dense(name);
        if (tensor == nullptr || tensor->dims_size() != 1 ||
            tensor->dims(0) > 2 * rank_limit.most) {
            throw InputError("it must be a short list of integers");
        }
        return decode_integers(*tensor, folder_);
    });
}

void Constants::add(const std::string& name, const Source& source) {
    if (!sources_.emplace(name, source).second)
        throw InputError("two tensors are named '{}'", name);
}

Constants::Source Constants::value_of(const onnx::NodeProto& constant) {
    const onnx::AttributeProto& value = constant.attribute(0);
    if (value.name() == "value") return &value.t();
    if (value.name() == "sparse_value") return &value.sparse_tensor();
    TensorProto& tensor = made_.emplace_back();
    tensor.set_data_type(value.name().starts_with("value_float") ? TensorProto::FLOAT
                                                                 : TensorProto::INT64);
    if (value.name() == "value_float") {
        tensor.add_float_data(value.f());
    } else if (value.name() == "value_floats") {
        tensor.add_dims(value.floats_size());
        *tensor.mutable_float_data() = value.floats();
    } else if (value.name() == "value_int") {
        tensor.add_int64_data(value.i());
    } else if (value.name() == "value_ints") {
        tensor.add_dims(value.ints_size());
        *tensor.mutable_int64_data() = value.ints();
    } else {
        tensor.set_data_type(TensorProto::STRING);
    }
    return &tensor;
}

const TensorProto* Constants::dense(const std::string& name) const {
    const auto found = sources_.find(name);
    if (found == sources_.end()) return nullptr;
    const auto* tensor = std::get_if<const TensorProto*>(&found->second);
    return tensor != nullptr ? *tensor : nullptr;
}

Shape Constants::spend(const Shape& shape) {
    weight_limit.check(weights_ += element_count(shape));
    return shape;
}

Tensor Constants::decode(const TensorProto* tensor) {
    return {spend(stored_shape(tensor->dims())), decode_floats(*tensor, folder_)};
}

Tensor Constants::decode(const onnx::SparseTensorProto* sparse) {
    spend(stored_shape(sparse->dims()));
    return decode_sparse(*sparse, folder_);
}

Tensor Constants::decode(const Packed& packed) {
    const Shape shape = spend(packed.shape);
    const std::vector<std::int64_t> mask = decode_integers(*packed.mask, folder_);
    return unpack({std::string(mask.begin(), mask.end()), decode_floats(*packed.values, folder_)},
                  shape);
}

}  // namespace espalier::onnx_format
