// The three passes of a convolution or linear layer in training: our register-tiled kernels in the
// vector shape, and columns with CLBlast's GEMM in the wide one.
#pragma once

#include "kernels_cl/conv.h"

namespace espalier {

/// Of the epilogue it takes the bias and the ReLU.
Launch conv_forward(Device& device, const ConvShape& shape, const Buffer& x, const Buffer& weights,
                    const Epilogue& epilogue, const Buffer& y);

Launch conv_input_gradient(Device& device, const ConvShape& shape, const Buffer& dy,
                           const Buffer& weights, const Buffer& dx);

Launch conv_weight_gradient(Device& device, const ConvShape& shape, const Buffer& x,
                            const Buffer& dy, const Buffer& dw);

}  // namespace espalier
