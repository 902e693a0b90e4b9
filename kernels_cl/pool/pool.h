// Max, average and median pooling, forward.
#pragma once

#include "kernels_cl/tensor/planes.h"

namespace espalier {

/// Adds what border.cl needs.
Defines with_border(Defines defines, Border border);

Launch pool(Device& device, const PoolShape& shape, const Buffer& x, const Buffer& y,
            const Buffer& trace = {});

}  // namespace espalier
