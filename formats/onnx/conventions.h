// What reading and writing must agree on.
#pragma once

#include "graph/operators/operators.h"

namespace espalier::onnx_format {

/// A file with this producer is read layer for layer, with nothing simplified.
inline constexpr std::string_view producer_name = "espalier";

inline constexpr Names<Border, 3> pad_modes{{"edge", "reflect", "constant"}};

}  // namespace espalier::onnx_format
