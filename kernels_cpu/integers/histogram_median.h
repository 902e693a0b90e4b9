// Medians of bytes under a large window.
#pragma once

#include "kernels_cpu/device/cpu.h"

namespace espalier {

/// The planes of `shape` are of words. Each row of outputs slides a histogram along its input, so
/// an output costs two columns of the window rather than all of it.
Launch histogram_median(Cpu& cpu, const PoolShape& shape, int zero_point, const Buffer& x,
                        const Buffer& y);

}  // namespace espalier
