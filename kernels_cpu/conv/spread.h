// The part of a transposed convolution that adds each tap to its place.
#pragma once

#include "kernels_cpu/device/cpu.h"

namespace espalier {

/// As `Engine::transposed_depthwise`; or, with no `weights`, as `Engine::from_columns`.
Launch spread_taps(Cpu& cpu, const ConvShape& shape, const Buffer& x, const Buffer& weights,
                   const Epilogue& epilogue, const Buffer& y);

}  // namespace espalier
