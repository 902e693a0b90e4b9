// What training adds for pools: their gradients, and the soft median.
#pragma once

#include "kernels_cl/pool/pool.h"

namespace espalier {

/// `x`, `y` and `trace` are those of the forward pass.
Launch pool_gradient(Device& device, const PoolShape& shape, const Buffer& x, const Buffer& y,
                     const Buffer& trace, const Buffer& dy, const Buffer& dx);

/// A soft median's softness is `full` times the one float in `annealing`, which is above 0.
struct Softness {
    float full = 0;
    Buffer annealing;
};

/// The m at which the window's mean of sigmoid((m - x) / softness) is one half, or the hard median
/// where that is not finite. `hard` is scratch, and the size of `y`.
Launch soft_median(Device& device, const PoolShape& shape, const Softness& softness,
                   const Buffer& x, const Buffer& hard, const Buffer& y, const Buffer& trace);

Launch soft_median_gradient(Device& device, const PoolShape& shape, const Softness& softness,
                            const Buffer& x, const Buffer& y, const Buffer& trace, const Buffer& dy,
                            const Buffer& dx);

}  // namespace espalier
