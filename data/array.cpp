#include "data/array.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>

#include "base/error.h"
#include "base/files.h"
#include "base/half.h"

namespace espalier {
namespace {

template <class To, class Stored, class Decode = std::identity>
std::vector<To> decode_as(const std::string& bytes, Decode decode = {}) {
    std::vector<To> values(bytes.size() / sizeof(Stored));
    for (std::size_t i = 0; i < values.size(); ++i) {
        Stored stored;
        std::memcpy(&stored, bytes.data() + i * sizeof(Stored), sizeof(Stored));
        values[i] = static_cast<To>(decode(stored));
    }
    return values;
}

template <class To, class Signed>
std::vector<To> decode_integers(const Array& array) {
    return array.type.kind == ElementKind::signed_integer
               ? decode_as<To, Signed>(array.bytes)
               : decode_as<To, std::make_unsigned_t<Signed>>(array.bytes);
}

template <class To>
std::vector<To> convert(const Array& array) {
    const std::size_t size = array.type.bytes;
    if (array.type.kind == ElementKind::boolean) {
        return decode_as<To, std::uint8_t>(array.bytes, [](int byte) { return byte != 0; });
    }
    if (array.type.kind == ElementKind::real) {
        if (size == 2) return decode_as<To, std::uint16_t>(array.bytes, half_to_float);
        if (size == 4) return decode_as<To, float>(array.bytes);
        if (size == 8) return decode_as<To, double>(array.bytes);
        return decode_as<To, long double>(array.bytes);
    }
    if (size == 1) return decode_integers<To, std::int8_t>(array);
    if (size == 2) return decode_integers<To, std::int16_t>(array);
    if (size == 4) return decode_integers<To, std::int32_t>(array);
    return decode_integers<To, std::int64_t>(array);
}

}  // namespace

std::size_t array_bytes(const Shape& shape, ElementType type, std::uint64_t limit) {
    std::uint64_t bytes = type.bytes;
    for (const std::int64_t size : shape) {
        if (size < 1) throw InputError("holds no values: its shape is {}", format_shape(shape));
        if (static_cast<std::uint64_t>(size) > limit / bytes) {
            throw InputError(
                "its header gives the shape {}, which is over the limit of {}\n"
                "  if the file is not damaged, use part of the data",
                format_shape(shape), format_bytes(limit));
        }
        bytes *= size;
    }
    return bytes;
}

void check_length(const Shape& shape, std::size_t promised, std::size_t held) {
    if (held < promised) {
        throw InputError(
            "is truncated: its shape {} needs {} bytes of values, and it has {}\n"
            "  copy or download the file again",
            format_shape(shape), promised, held);
    }
    if (held > promised) {
        throw InputError(
            "goes on after the {} bytes of values that its shape {} needs\n"
            "  a file holds one array; write it again",
            promised, format_shape(shape));
    }
}

void swap_byte_order(Array& array) {
    const auto size = static_cast<std::ptrdiff_t>(array.type.bytes);
    if (size == 1) return;
    for (auto element = array.bytes.begin(); element != array.bytes.end(); element += size) {
        std::reverse(element, element + size);
    }
}

std::vector<float> to_floats(const Array& array) {
    return convert<float>(array);
}

std::vector<double> to_doubles(const Array& array) {
    return convert<double>(array);
}

}  // namespace espalier
