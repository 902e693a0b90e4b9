#include "data/stored_array.h"

#include <cstring>
#include <utility>

namespace espalier {
namespace {

/// Row-major values of `shape`, from elements `step` bytes apart whose first axis varies fastest.
std::string to_row_major(const char* source, const Shape& shape, std::int64_t step,
                         std::size_t element_bytes) {
    Shape strides;
    std::int64_t count = 1;
    for (const std::int64_t length : shape) {
        strides.push_back(count * step);
        count *= length;
    }
    std::string ordered(count * element_bytes, '\0');
    Shape index(shape.size());
    std::int64_t at = 0;
    for (std::int64_t i = 0; i < count; ++i) {
        std::memcpy(&ordered[i * element_bytes], source + at, element_bytes);
        for (std::size_t axis = shape.size(); axis-- > 0;) {
            at += strides[axis];
            if (++index[axis] < shape[axis]) break;
            at -= strides[axis] * std::exchange(index[axis], 0);
        }
    }
    return ordered;
}

/// One of `count` equal parts, each of `shape`.
Array read_part(const StoredArray& array, Shape shape, std::int64_t part, std::int64_t count) {
    Array result{.shape = std::move(shape), .type = array.type};
    const std::size_t element = array.type.bytes;
    if (array.fortran_order) {
        if (array.file) array.file->check_whole();
        result.bytes =
            to_row_major(&array.bytes.at(part * element), result.shape, count * element, element);
    } else {
        const std::size_t size = array.bytes.size() / count;
        const std::string_view bytes = array.bytes.substr(part * size, size);
        result.bytes = array.file ? array.file->copy(bytes) : std::string(bytes);
    }
    if (array.swapped) swap_byte_order(result);
    return result;
}

}  // namespace

StoredArray hold(Array array) {
    const auto memory = std::make_shared<const std::string>(std::move(array.bytes));
    return {.source = std::move(array.source),
            .shape = std::move(array.shape),
            .type = array.type,
            .bytes = *memory,
            .memory = memory};
}

Array read_row(const StoredArray& array, std::int64_t row) {
    return read_part(array, {array.shape.begin() + 1, array.shape.end()}, row, array.shape[0]);
}

Array read_whole(const StoredArray& array) {
    Array whole = read_part(array, array.shape, 0, 1);
    whole.source = array.source;
    return whole;
}

}  // namespace espalier
