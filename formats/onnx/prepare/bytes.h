// Layers that work on quantized bytes, rewritten as float layers between DequantizeLinear and
// QuantizeLinear.
#pragma once

#include <map>

#include "formats/onnx/nodes.h"

namespace espalier::onnx_format {

/// For QLinearConv and its family, ONNX Runtime's own included.
void expand_integer_layers(onnx::GraphProto& file, std::int64_t opset);

/// Whether the node makes its outputs from the values of its first input, and needs no scale.
bool carries_bytes(const onnx::NodeProto& node);

/// The names of a quantized tensor's scale and zero point. The second may be empty.
struct GridNames {
    std::string scale;
    std::string zero_point;
};

GridNames grid_names(const onnx::NodeProto& quantizing);

/// For the layers that `carries_bytes`, where they read what a QuantizeLinear made. Returns the
/// grid of each tensor that is then made by one.
std::map<std::string, GridNames> expand_byte_carriers(onnx::GraphProto& file);

}  // namespace espalier::onnx_format
