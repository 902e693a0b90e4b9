// Convolutions and linear layers in the wide shape, after any unfolding.
#pragma once

#include "kernels_cl/device/device.h"

namespace espalier {

/// `x` is the call's, after any unfolding.
Launch conv_wide(Device& device, const ConvCall& call, const Buffer& x);

/// `weights` is in ONNX's order.
Launch conv_wide(Device& device, const ConvShape& shape, const Buffer& x, const Buffer& weights,
                 const Epilogue& epilogue, const Buffer& y);

}  // namespace espalier
