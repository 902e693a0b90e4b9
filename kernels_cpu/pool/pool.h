// Max, average and median pools.
#pragma once

#include "kernels_cpu/device/cpu.h"

namespace espalier {

/// As `Engine::pool`.
Launch pool_planes(Cpu& cpu, const PoolShape& shape, const Buffer& x, const Buffer& y);

}  // namespace espalier
