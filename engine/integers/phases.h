// A transposed convolution as plain ones. Outputs that are a stride apart meet the same taps, so
// each phase of the stride is a convolution of the input at stride 1.
#pragma once

#include "engine/conv/conv_shape.h"

namespace espalier {

struct StridePhase {
    ConvShape shape;
    /// In ONNX's order for a convolution.
    std::vector<float> weights;
    /// Its first output's row and column in the whole.
    std::int64_t top, left;
};

/// `shape` is as `conv_shape` gives it for a ConvTranspose, with no unfolding.
std::vector<StridePhase> stride_phases(const ConvShape& shape, const std::vector<float>& weights);

}  // namespace espalier
