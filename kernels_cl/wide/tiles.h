// Convolutions and linear layers in the wide shape, after any unfolding.
#pragma once

#include "kernels_cl/device/device.h"

namespace espalier {

/// Of floats or halves. `x` is the call's, after any unfolding.
Launch conv_in_tiles(Device& device, const ConvCall& call, const Buffer& x);

/// Binds tiles.cl for any numbers, which `defines` name. `ending` is for its ENDING_PARAMETERS, and
/// the call's epilogue is not read.
Launch bind_tiles(Device& device, const ConvCall& call, const Defines& defines,
                  const std::vector<Argument>& ending);

}  // namespace espalier
