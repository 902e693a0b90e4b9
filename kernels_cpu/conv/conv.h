// Convolutions and linear layers.
#pragma once

#include "kernels_cpu/device/cpu.h"

namespace espalier {

/// As `Engine::conv`.
Launch convolve(Cpu& cpu, const ConvCall& call);

}  // namespace espalier
