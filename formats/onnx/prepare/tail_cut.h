// Finds where the tail of another tool's file begins.
#pragma once

#include "formats/onnx/nodes.h"

namespace espalier::onnx_format {

/// TopK, NonZero, and non-maximum suppression, a vendor's too.
bool selects(const onnx::NodeProto& node);

/// For each of the file's nodes, which are in order, whether the tail needs it. None does if
/// nothing selects after the last layers with weights.
///
/// The tail has what selects, and all that follows. It reaches back to the last place where as few
/// tensors as can be lead into it, since that is where a detector has its boxes and scores whole.
/// The constants and the arithmetic on shapes that it needs are marked too, though the rest of the
/// file may need them as well.
std::vector<bool> find_tail(const onnx::GraphProto& file);

}  // namespace espalier::onnx_format
