// Kernels that treat a tensor as rows: a channel, or one plane of one image.
#pragma once

#include "graph/tensor/tensor.h"
#include "kernels_cl/device/device.h"

namespace espalier {

/// How many of `count` independent things one work-item takes, as a multiple of `step`.
std::int64_t piece_size(const Device& device, std::int64_t count, std::int64_t step);

Launch scale_shift(Device& device, Rows rows, const Buffer& x, const Buffer& scale,
                   const Buffer& shift, bool relu, const Buffer& y);

Launch standardize(Device& device, Rows rows, float epsilon, const Buffer& x, const Buffer& y);

/// sums[row] = factor * the sum of the row.
Launch row_sums(Device& device, Rows rows, const Buffer& x, float factor, const Buffer& sums);

}  // namespace espalier
