// What reading and writing must agree on.
#pragma once

#include "graph/operators/operators.h"

namespace espalier::onnx_format {

/// A file with this producer is read layer for layer, with nothing simplified.
inline constexpr std::string_view producer_name = "espalier";

/// Before the names of a tail's nodes and inner tensors.
inline constexpr std::string_view tail_prefix = "espalier.tail/";

/// Before this opset, Softmax and its kin work on all the axes from `axis` on, as one.
inline constexpr std::int64_t one_axis_softmax_opset = 13;

/// Before a layer's alias, in its node's `doc_string`.
inline constexpr std::string_view alias_prefix = "Also called ";

inline constexpr Names<Border, 3> pad_modes{{"edge", "reflect", "constant"}};

}  // namespace espalier::onnx_format
