// Max, average and median pools.
#pragma once

#include "kernels_cpu/device/cpu.h"

namespace espalier {

/// As `Engine::pool`.
Launch pool_planes(Cpu& cpu, const PoolShape& shape, const Buffer& x, const Buffer& y);

using PoolKernel = void (*)(const simd::PoolJob& job, simd::Index item, float* scratch);

/// A maximum or an average with no unfolding, of floats or of words as the kernel takes them.
Launch separable_pool(Cpu& cpu, std::string name, PoolKernel kernel, const PoolShape& shape,
                      const Buffer& x, const Buffer& y);

}  // namespace espalier
