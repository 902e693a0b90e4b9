// Binds the median kernels.
#pragma once

#include "kernels_cl/pool/median_plan.h"
#include "kernels_cl/pool/pool.h"

namespace espalier {

/// As `pool` does, by the plan's method. `x` is already unfolded.
Launch median_pool(Device& device, const PoolShape& shape, const MedianPlan& plan, const Buffer& x,
                   const Buffer& y, const Buffer& trace);

}  // namespace espalier
