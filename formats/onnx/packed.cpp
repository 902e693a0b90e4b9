#include "formats/onnx/packed.h"

#include "base/arithmetic.h"
#include "base/error.h"

namespace espalier::onnx_format {
namespace {

/// TensorProto.DataType.INT32.
constexpr std::int64_t onnx_int32 = 6;

bool is_stored(const std::string& mask, std::int64_t element) {
    return (static_cast<unsigned char>(mask[element / 8]) >> (element % 8) & 1) != 0;
}

}  // namespace

PackedData pack(const Tensor& tensor) {
    const std::int64_t count = std::ssize(tensor.values);
    PackedData data{std::string(divide_up(count, 8), '\0'), {0}};
    for (std::int64_t i = 0; i < count; ++i) {
        if (tensor.values[i] == 0) continue;
        data.mask[i / 8] = static_cast<char>(data.mask[i / 8] | 1 << (i % 8));
        data.values.push_back(tensor.values[i]);
    }
    return data;
}

Tensor unpack(const PackedData& data, const Shape& shape) {
    const std::int64_t count = element_count(shape);
    if (std::ssize(data.mask) != divide_up(count, 8)) {
        throw InputError("its mask has {} bytes, and shape {} needs {}", data.mask.size(),
                         format_shape(shape), divide_up(count, 8));
    }
    std::size_t needed = 1;
    for (std::int64_t i = 0; i < count; ++i) needed += is_stored(data.mask, i) ? 1 : 0;
    if (data.values.size() != needed) {
        throw InputError("it has {} values, and its mask needs {}", data.values.size(), needed);
    }
    Tensor tensor = filled(shape, data.values[0]);
    for (std::int64_t i = 0, next = 1; i < count; ++i) {
        if (is_stored(data.mask, i)) tensor.values[i] = data.values[next++];
    }
    return tensor;
}

/// weight = values[bits * running total of bits]
Expansion expand_packed(const Shape& shape) {
    const auto scalar = [](std::int64_t value) {
        return Literal{.values = {value}, .type = Literal::Type::int32, .scalar = true};
    };
    const Literal place_values{{1, 2, 4, 8, 16, 32, 64, 128}, Literal::Type::int32};
    const std::int64_t count = element_count(shape);

    ExpansionBuilder builder;
    Operand bits = builder.add({"Cast", {Argument{0}}, {{"to", onnx_int32}}});
    bits = builder.add({"Div", {bits, place_values}});
    bits = builder.add({"Mod", {bits, scalar(2)}});
    bits = builder.add({"Reshape", {bits, Literal{{-1}}}});
    if (count % 8 != 0) bits = builder.add({"Slice", {bits, Literal{{0}}, Literal{{count}}}});
    Operand places = builder.add({"CumSum", {bits, scalar(0)}});
    places = builder.add({"Mul", {places, bits}});
    places = builder.add({"Reshape", {places, Literal{shape}}});
    return builder.finish(builder.add({"Gather", {Argument{1}, places}}));
}

}  // namespace espalier::onnx_format
