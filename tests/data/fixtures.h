// Arrays and batches that the tests of data sets share.
#pragma once

#include <bit>

#include "data/batches/dataset.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

namespace espalier {

using namespace std::string_literals;
using ::testing::ElementsAreArray;

static_assert(std::endian::native == std::endian::little, "`raw` makes the '<' fixtures");

template <class Value>
std::string raw(const std::vector<Value>& values) {
    return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Value)};
}

inline std::string npy(std::string_view type, std::string_view shape, std::string_view values,
                       bool fortran = false, char version = 1) {
    const std::string header = fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}\n",
                                           type, fortran ? "True" : "False", shape);
    std::string length(version == 1 ? 2 : 4, '\0');
    length[0] = static_cast<char>(header.size());
    return "\x93NUMPY"s + version + '\0' + length + header + std::string(values);
}

inline Array bytes_array(const Shape& shape, const std::vector<std::uint8_t>& values,
                         const std::string& source = "x") {
    return {source, shape, {}, raw(values)};
}

inline Array float_array(const Shape& shape, const std::vector<float>& values,
                         const std::string& source = "x") {
    return {source, shape, {ElementKind::real, 4}, raw(values)};
}

inline Batch batch_of(const Dataset& data, const std::vector<std::int64_t>& indices = {0},
                      std::optional<Random> augmentation = std::nullopt) {
    Batch batch;
    data.fill(indices, batch, augmentation);
    return batch;
}

inline Batch everything_in(const Dataset& data) {
    std::vector<std::int64_t> indices;
    while (std::ssize(indices) < data.size()) indices.push_back(std::ssize(indices));
    return batch_of(data, indices);
}

/// Bytes reach the batch as they are.
inline const Normalization unscaled{1};

}  // namespace espalier
