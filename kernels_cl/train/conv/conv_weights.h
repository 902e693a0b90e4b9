// The weight gradient of a convolution with no zeros to skip.
#pragma once

#include "kernels_cl/conv/conv.h"

namespace espalier {

/// One for each shape. Any unfolding is left to the caller.
Launch tiled_weight_gradient(Device& device, const ConvShape& shape, const Buffer& x,
                             const Buffer& dy, const Buffer& dw);
Launch wide_weight_gradient(Device& device, const ConvShape& shape, const Buffer& x,
                            const Buffer& dy, const Buffer& dw);

}  // namespace espalier
