// Median pools: by a network of min and max where the window is small.
#pragma once

#include "kernels_cpu/device/cpu.h"

namespace espalier {

/// `x` is unfolded already.
Launch median_pool(Cpu& cpu, const PoolShape& shape, const Buffer& x, const Buffer& y);

}  // namespace espalier
