// What the launches of all convolutions have in common.
#pragma once

#include "kernels_cpu/device/arguments.h"
#include "kernels_cpu/device/cpu.h"

namespace espalier {

simd::Finish finish_of(const Epilogue& epilogue);

/// `x` is the call's, or its unfolding.
simd::Layer layer_of(const ConvCall& call, const Buffer& x);

/// All that the layer points into.
std::vector<Buffer> buffers_of(const ConvCall& call, const Buffer& x);

}  // namespace espalier
