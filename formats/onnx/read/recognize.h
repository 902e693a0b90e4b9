// Tells an ONNX file from any other, without reading its layers.
#pragma once

#include <string_view>

namespace espalier {

bool is_onnx(std::string_view bytes);

}  // namespace espalier
