// Convolutions and linear layers in the wide shape, after any unfolding.
#pragma once

#include "engine/conv/packed_weights.h"
#include "kernels_cl/conv/epilogue.h"

namespace espalier {

/// `weights` is in ONNX's order.
Launch conv_wide(Device& device, const ConvShape& shape, const Buffer& x, const Buffer& weights,
                 const Epilogue& epilogue, const Buffer& y);

/// `weights` is sparse, and in one chunk.
Launch conv_wide(Device& device, const ConvShape& shape, const Buffer& x,
                 const PackedWeights& weights, const Epilogue& epilogue, const Buffer& y);

}  // namespace espalier
