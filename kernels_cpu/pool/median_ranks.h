// The median of a window that is too large for a network.
#pragma once

#include "kernels_cpu/device/cpu.h"

namespace espalier {

/// Where windows overlap much, a tile of the input is sorted once. A window is then a set of ranks,
/// which changes little as it moves. Otherwise each window's median is selected by itself.
Launch large_median(Cpu& cpu, const PoolShape& shape, const Buffer& x, const Buffer& y);

}  // namespace espalier
