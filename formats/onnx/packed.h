// The packed encoding: a bit mask and the non-zero values, and the operators that unpack them.
#pragma once

#include <string>

#include "formats/onnx/expansion.h"

namespace espalier::onnx_format {

/// Bit i % 8 of mask byte i / 8 says whether element i is stored. `values` holds the zero that all
/// other elements take, and then the stored ones.
struct PackedData {
    std::string mask;
    std::vector<float> values;
};

PackedData pack(const Tensor& tensor);

/// Throws InputError if the lengths do not fit `shape` and each other.
Tensor unpack(const PackedData& data, const Shape& shape);

/// Takes two arguments: the mask, as one column of uint8, and the values.
Expansion expand_packed(const Shape& shape);

}  // namespace espalier::onnx_format
