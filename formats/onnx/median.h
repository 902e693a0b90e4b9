// A median pool in standard operators.
#pragma once

#include "formats/onnx/expansion.h"
#include "graph/operators/operators.h"

namespace espalier::onnx_format {

/// Takes one argument, the input, at any size. Throws InputError if the window is not valid.
Expansion expand_median(const MedianPool& pool);

/// The same, at any rank too.
Expansion expand_global_median();

}  // namespace espalier::onnx_format
