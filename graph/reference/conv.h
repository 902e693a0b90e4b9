// The reference interpreter's convolutions, where nearly all of its time goes.
#pragma once

#include "graph/operators/operators.h"

namespace espalier {

/// Each fills `y`, which already has its shape. `inputs` are x, the weight, and any bias.
void reference_conv(const Conv& conv, const std::vector<const Tensor*>& inputs, Tensor& y);
void reference_conv(const ConvTranspose& conv, const std::vector<const Tensor*>& inputs, Tensor& y);

}  // namespace espalier
