// Dense convolutions that use each input, or each weight, too few times to gain from a tile.
#pragma once

#include "engine/conv/conv_shape.h"
#include "kernels_cl/tensor/epilogue.h"

namespace espalier {

Launch conv_depthwise(Device& device, const ConvShape& shape, const Buffer& x,
                      const Buffer& weights, const Epilogue& epilogue, const Buffer& y);

/// From the convolution's outputs to its inputs: its input gradient, or a transposed convolution.
Launch conv_depthwise_transposed(Device& device, const ConvShape& shape, const Buffer& dy,
                                 const Buffer& weights, const Epilogue& epilogue, const Buffer& dx);

Launch conv_dot_products(Device& device, const ConvShape& shape, const Buffer& x,
                         const Buffer& weights, const Epilogue& epilogue, const Buffer& y);

}  // namespace espalier
