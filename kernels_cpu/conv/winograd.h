// Divides a convolution by Winograd's method among the threads.
#pragma once

#include "kernels_cpu/device/cpu.h"

namespace espalier {

/// `x` is the call's, or its unfolding.
Launch conv_winograd(Cpu& cpu, const ConvCall& call, const Buffer& x);

}  // namespace espalier
