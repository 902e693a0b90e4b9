// Median pools: by a network of min and max where the window is small.
#pragma once

#include "kernels_cpu/device/cpu.h"

namespace espalier {

/// `x` is unfolded already.
Launch median_pool(Cpu& cpu, const PoolShape& shape, const Buffer& x, const Buffer& y);

/// Of each byte of some planes of words.
Launch median_of_bytes(Cpu& cpu, const PoolShape& shape, std::int32_t zero_word, const Buffer& x,
                       const Buffer& y);

}  // namespace espalier
