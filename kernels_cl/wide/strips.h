// Depthwise convolutions and pools in the wide shape. Their activations may be halves.
#pragma once

#include "kernels_cl/device/device.h"

namespace espalier {

/// The call's weights are floats, in ONNX's order.
Launch depthwise_in_strips(Device& device, const ConvCall& call);

/// As `Engine::transposed_depthwise`.
Launch wide_transposed_depthwise(Device& device, const ConvShape& shape, const Buffer& x,
                                 const Buffer& weights, const Epilogue& epilogue, const Buffer& y);

/// A max or average pool that leaves no trace. A maximum may be of words of bytes too.
Launch pool_in_strips(Device& device, const Planes& planes, PoolKind kind, const Buffer& x,
                      const Buffer& y);

}  // namespace espalier
