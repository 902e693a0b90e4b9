// ONNX's numbers for the types that an input or an output may have.
#pragma once

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <array>

#include "graph/ports.h"

namespace espalier::onnx_format {

/// In the order of `PortType::Element`.
inline constexpr std::array port_elements{onnx::TensorProto::FLOAT, onnx::TensorProto::FLOAT16,
                                          onnx::TensorProto::UINT8, onnx::TensorProto::INT8,
                                          onnx::TensorProto::INT32};

inline onnx::TensorProto::DataType stored_element(PortType::Element element) {
    return port_elements.at(element);
}

inline std::optional<PortType::Element> port_element(std::int32_t stored) {
    const auto* found = std::ranges::find(port_elements, stored);
    if (found == port_elements.end()) return std::nullopt;
    return static_cast<PortType::Element>(found - port_elements.begin());
}

}  // namespace espalier::onnx_format
