#include "formats/onnx/read/constants.h"

#include <algorithm>

#include "formats/onnx/limits.h"
#include "formats/onnx/packed.h"

namespace espalier::onnx_format {
namespace {

using onnx::TensorProto;

std::string place_of(const std::string& name) {
    return fmt::format("tensor '{}'", name);
}

template <class Element>
Numbers literals(const Shape& shape, const std::vector<Element>& values) {
    Numbers numbers{shape, {}, std::is_integral_v<Element>};
    for (const Element value : values)
        numbers.values.push_back(literal(static_cast<double>(value)));
    return numbers;
}

}  // namespace

Constants::Constants(const onnx::GraphProto& file, std::filesystem::path folder)
    : folder_(std::move(folder)) {
    for (const TensorProto& tensor : file.initializer()) insert(tensor.name(), &tensor);
    for (const onnx::SparseTensorProto& sparse : file.sparse_initializer()) {
        insert(sparse.values().name(), &sparse);
    }
    for (const onnx::NodeProto& node : file.node()) {
        if (!is_standard(node, "Constant")) continue;
        if (node.output_size() != 1 || node.attribute_size() != 1) {
            throw InputError("the Constant '{}' needs one output and one value", node.name());
        }
        insert(node.output(0), value_of(node));
    }
}

void Constants::add(const std::string& name, Tensor tensor) {
    insert(name, &folded_.emplace_back(std::move(tensor)));
}

void Constants::add(const std::string& name, Numbers numbers) {
    spend_on_numbers(numbers.shape);
    insert(name, &worked_out_.emplace_back(std::move(numbers)));
}

void Constants::add_alias(const std::string& alias, const std::string& name) {
    insert(alias, sources_.at(name));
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
    insert(name, packed);
}

bool Constants::equals(const std::string& name, const Literal& literal) const {
    const TensorProto* tensor = dense(name);
    const auto type =
        literal.type == Literal::Type::int64 ? TensorProto::INT64 : TensorProto::INT32;
    return tensor != nullptr && tensor->data_type() == type &&
           std::ranges::equal(tensor->dims(), literal.shape()) &&
           decode_integers(*tensor, folder_) == literal.values;
}

bool Constants::has_type(const std::string& name, TensorProto::DataType type) const {
    return dense(name) != nullptr && dense(name)->data_type() == type;
}

bool Constants::holds_floats(const std::string& name) const {
    const TensorProto* tensor = dense(name);
    return tensor != nullptr ? tensor->data_type() == TensorProto::FLOAT : !is_worked_out(name);
}

bool Constants::is_worked_out(const std::string& name) const {
    return std::holds_alternative<const Numbers*>(sources_.at(name));
}

Shape Constants::shape(const std::string& name) const {
    const auto shape_of = [](const auto& source) -> Shape {
        if constexpr (requires { source->dims(); }) {
            return stored_shape(source->dims());
        } else if constexpr (requires { source->shape; }) {
            return source->shape;
        } else {
            return source.shape;
        }
    };
    return at_place(place_of(name), [&] { return std::visit(shape_of, sources_.at(name)); });
}

Tensor Constants::floats(const std::string& name, Decoder decoder) {
    const Shape sizes = shape(name);
    const Source& source = sources_.at(name);
    return at_place(place_of(name), [&]() -> Tensor {
        weight_limit.check(weights_ += stored_count(sizes));
        if (const TensorProto* tensor = dense(name)) return {sizes, decoder(*tensor, folder_)};
        if (const auto* sparse = std::get_if<const onnx::SparseTensorProto*>(&source))
            return decode_sparse(**sparse, folder_, decoder);
        if (const auto* packed = std::get_if<Packed>(&source)) {
            const std::vector<std::int64_t> mask = decode_integers(*packed->mask, folder_);
            return unpack({{mask.begin(), mask.end()}, decoder(*packed->values, folder_)}, sizes);
        }
        if (is_worked_out(name)) return as_floats(*std::get<const Numbers*>(source));
        return *std::get<const Tensor*>(source);
    });
}

Shape Constants::integers(const std::string& name) {
    const Shape sizes = shape(name);
    return at_place(place_of(name), [&] {
        if (dense(name) == nullptr || sizes.size() > 1)
            throw InputError("it must be a list of integers");
        spend_on_numbers(sizes);
        return decode_integers(*dense(name), folder_);
    });
}

Numbers Constants::numbers(const std::string& name) {
    if (const TensorProto* tensor = dense(name))
        return at_place(place_of(name), [&] { return numbers(*tensor); });
    spend_on_numbers(shape(name));
    if (is_worked_out(name)) return *std::get<const Numbers*>(sources_.at(name));
    const Tensor tensor = floats(name);
    return literals(tensor.shape, tensor.values);
}

Numbers Constants::numbers(const TensorProto& tensor) {
    const Shape sizes = stored_shape(tensor.dims());
    spend_on_numbers(sizes);
    if (tensor.data_type() == TensorProto::FLOAT)
        return literals(sizes, decode_floats(tensor, folder_));
    if (tensor.data_type() == TensorProto::DOUBLE)
        return literals(sizes, decode_doubles(tensor, folder_));
    return literals(sizes, decode_integers(tensor, folder_));
}

void Constants::spend_on_folding(std::int64_t operations) {
    folding_limit.check(operations_ += operations);
}

void Constants::insert(const std::string& name, const Source& source) {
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

void Constants::spend_on_numbers(const Shape& shape) {
    number_limit.check(numbers_ += stored_count(shape));
}

}  // namespace espalier::onnx_format
