#include "formats/onnx/tensors.h"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <optional>

#include "base/half.h"
#include "base/names.h"
#include "formats/onnx/limits.h"
#include "formats/onnx/tag.h"

namespace espalier::onnx_format {
namespace {

namespace fs = std::filesystem;
using onnx::TensorProto;

struct ExternalData {
    std::string location;
    std::int64_t offset = 0;
    std::optional<std::int64_t> length;
};

ExternalData external_data(const TensorProto& tensor) {
    ExternalData data;
    for (const onnx::StringStringEntryProto& entry : tensor.external_data()) {
        if (entry.key() == "location") data.location = entry.value();
        if (entry.key() != "offset" && entry.key() != "length") continue;
        const Shape number = parse_integers(entry.value());
        if (number.size() != 1 || number[0] < 0) {
            throw InputError("its external data has the {} '{}'", entry.key(), entry.value());
        }
        if (entry.key() == "offset") data.offset = number[0];
        if (entry.key() == "length") data.length = number[0];
    }
    return data;
}

/// Links are followed first, so that they cannot lead out either.
fs::path file_inside(const fs::path& folder, const fs::path& location) {
    const auto refuse_outside = [&](const fs::path& relative) {
        if (relative.is_absolute() || (!relative.empty() && *relative.begin() == "..")) {
            throw InputError(
                "its external data '{}' is outside the model's folder\n"
                "  save the model again, with its data beside it",
                location.string());
        }
    };
    refuse_outside(location.lexically_normal());
    std::error_code code;
    const fs::path root = fs::canonical(folder.empty() ? "." : folder, code);
    fs::path file = code ? fs::path() : fs::canonical(root / location, code);
    if (code || !fs::is_regular_file(file, code)) {
        throw InputError(
            "its external data '{}' is missing\n  copy that file to the model's folder",
            location.string());
    }
    refuse_outside(file.lexically_relative(root));
    return file;
}

void expect_length(std::int64_t got, std::int64_t needed, std::string_view unit,
                   const Shape& shape) {
    if (got != needed) {
        throw InputError("it has {} {}, and its shape {} needs {}", got, unit, format_shape(shape),
                         needed);
    }
}

template <class Element>
std::vector<Element> read_external(const TensorProto& tensor, const Shape& shape,
                                   const fs::path& folder) {
    const std::int64_t bytes = stored_count(shape) * std::int64_t{sizeof(Element)};
    const ExternalData data = external_data(tensor);
    expect_length(data.length.value_or(bytes), bytes, "bytes", shape);
    std::ifstream file(file_inside(folder, data.location), std::ios::binary | std::ios::ate);
    if (file && file.tellg() - std::streampos(bytes) < data.offset) {
        throw InputError("its external data '{}' is cut short\n  copy that file again",
                         data.location);
    }
    std::vector<Element> values(stored_count(shape));
    if (!file.seekg(data.offset).read(reinterpret_cast<char*>(values.data()), bytes)) {
        throw InputError("its external data '{}' cannot be read", data.location);
    }
    return values;
}

/// `typed` is the field that holds elements of this type when `raw_data` does not.
template <class Element, class Field>
std::vector<Element> decode(const TensorProto& tensor, const Field& typed, const fs::path& folder) {
    const Shape shape = stored_shape(tensor.dims());
    const std::int64_t count = stored_count(shape);
    if (tensor.data_location() == TensorProto::EXTERNAL) {
        return read_external<Element>(tensor, shape, folder);
    }
    const std::string& raw = tensor.raw_data();
    if (raw.empty()) {
        expect_length(typed.size(), count, "values", shape);
        return std::vector<Element>(typed.begin(), typed.end());
    }
    expect_length(std::ssize(raw), count * std::int64_t{sizeof(Element)}, "bytes", shape);
    std::vector<Element> values(count);
    std::memcpy(values.data(), raw.data(), raw.size());
    return values;
}

template <class Element>
std::vector<std::int64_t> widened(const std::vector<Element>& values) {
    return {values.begin(), values.end()};
}

template <class Element>
void hold_raw(TensorProto& tensor, const std::vector<Element>& values) {
    tensor.clear_int32_data();
    tensor.clear_external_data();
    tensor.clear_data_location();
    tensor.set_raw_data(values.data(), values.size() * sizeof(Element));
}

/// A sparse tensor has either one flat index for each value, or one coordinate for each axis.
std::vector<std::int64_t> flat_indices(const onnx::SparseTensorProto& sparse, const Shape& shape,
                                       std::int64_t count, const fs::path& folder) {
    if (count == 0 && !sparse.has_indices()) return {};
    const Shape form = stored_shape(sparse.indices().dims());
    if (form != Shape{count} && form != Shape{count, std::ssize(shape)}) {
        throw InputError("it has {} values, and indices of shape {}", count, format_shape(form));
    }
    const Shape bounds = form.size() == 1 ? Shape{element_count(shape)} : shape;
    const std::vector<std::int64_t> indices = decode_integers(sparse.indices(), folder);
    std::vector<std::int64_t> flat(count);
    auto index = indices.begin();
    for (std::int64_t& place : flat) {
        for (const std::int64_t bound : bounds) {
            if (*index < 0 || *index >= bound) {
                throw InputError("its index {} is out of range for shape {}", *index,
                                 format_shape(shape));
            }
            place = place * bound + *index++;
        }
    }
    if (std::ranges::adjacent_find(flat, std::greater_equal{}) != flat.end()) {
        throw InputError("its indices repeat, or are not in ascending order");
    }
    return flat;
}

}  // namespace

std::int64_t stored_count(const Shape& shape) {
    return std::ranges::count(shape, 0) > 0 ? 0 : element_count(shape);
}

Shape stored_shape(const google::protobuf::RepeatedField<std::int64_t>& dims) {
    rank_limit.check(dims.size());
    Shape shape(dims.begin(), dims.end());
    if (std::ranges::any_of(shape, [](std::int64_t size) { return size < 0; })) {
        throw InputError("its shape has a negative size");
    }
    weight_limit.check(stored_count(shape));
    return shape;
}

std::string element_type_name(std::int32_t type) {
    if (!TensorProto::DataType_IsValid(type)) return fmt::format("type {}", type);
    return lower_case(TensorProto::DataType_Name(type));
}

std::set<fs::path> external_files(const onnx::GraphProto& graph, const fs::path& folder) {
    std::set<fs::path> files;
    for (const TensorProto& tensor : graph.initializer()) {
        if (tensor.data_location() == TensorProto::EXTERNAL)
            files.insert(file_inside(folder, external_data(tensor).location));
    }
    return files;
}

std::vector<float> decode_floats(const TensorProto& tensor, const fs::path& folder) {
    if (tensor.data_type() != TensorProto::FLOAT) {
        throw InputError("its elements are {}\n  export the model in float32 or float16",
                         element_type_name(tensor.data_type()));
    }
    return decode<float>(tensor, tensor.float_data(), folder);
}

std::vector<double> decode_doubles(const TensorProto& tensor, const fs::path& folder) {
    return decode<double>(tensor, tensor.double_data(), folder);
}

std::vector<std::int64_t> decode_integers(const TensorProto& tensor, const fs::path& folder) {
    switch (tensor.data_type()) {
        case TensorProto::INT64:
            return decode<std::int64_t>(tensor, tensor.int64_data(), folder);
        case TensorProto::INT32:
            return widened(decode<std::int32_t>(tensor, tensor.int32_data(), folder));
        case TensorProto::INT8:
            return widened(decode<std::int8_t>(tensor, tensor.int32_data(), folder));
        case TensorProto::BOOL:
        case TensorProto::UINT8:
            return widened(decode<std::uint8_t>(tensor, tensor.int32_data(), folder));
        default:
            throw InputError("it has {} where int64 is needed",
                             element_type_name(tensor.data_type()));
    }
}

std::vector<float> decode_levels(const TensorProto& tensor, const fs::path& folder) {
    if (tensor.data_type() == TensorProto::FLOAT) return decode_floats(tensor, folder);
    if (tensor.data_type() == TensorProto::INT8 || tensor.data_type() == TensorProto::UINT8 ||
        tensor.data_type() == TensorProto::INT32) {
        const std::vector<std::int64_t> levels = decode_integers(tensor, folder);
        return {levels.begin(), levels.end()};
    }
    throw InputError(
        "its elements are {}\n  quantize the model to int8 or uint8, or leave it in float32",
        element_type_name(tensor.data_type()));
}

void widen_halves(TensorProto& tensor, const fs::path& folder) {
    if (tensor.data_type() != TensorProto::FLOAT16) return;
    const auto halves = decode<std::uint16_t>(tensor, tensor.int32_data(), folder);
    std::vector<float> floats(halves.size());
    std::ranges::transform(halves, floats.begin(), half_to_float);
    hold_raw(tensor, floats);
    tensor.set_data_type(TensorProto::FLOAT);
}

void load_external(TensorProto& tensor, const fs::path& folder) {
    if (tensor.data_location() != TensorProto::EXTERNAL) return;
    tail_limit.check(stored_count(stored_shape(tensor.dims())));
    if (tensor.data_type() == TensorProto::FLOAT)
        return hold_raw(tensor, decode_floats(tensor, folder));
    const std::vector<std::int64_t> values = decode_integers(tensor, folder);
    if (tensor.data_type() == TensorProto::INT64) return hold_raw(tensor, values);
    hold_raw(tensor, std::vector<char>{});
    tensor.clear_raw_data();
    for (const std::int64_t value : values) tensor.add_int32_data(static_cast<std::int32_t>(value));
}

Tensor decode_sparse(const onnx::SparseTensorProto& sparse, const fs::path& folder,
                     Decoder decoder) {
    const Shape shape = stored_shape(sparse.dims());
    const std::vector<float> values = decoder(sparse.values(), folder);
    const std::vector<std::int64_t> places =
        flat_indices(sparse, shape, std::ssize(values), folder);
    Tensor tensor = filled(shape, 0);
    for (std::size_t i = 0; i < values.size(); ++i) tensor.values[places[i]] = values[i];
    return tensor;
}

}  // namespace espalier::onnx_format
