// What training adds for the layers that are not convolutions, and the loss.
#pragma once

#include "kernels_cl/pointwise.h"
#include "kernels_cl/pool.h"

namespace espalier {

/// One value a channel in each, but two in `saved`, which carries the batch's statistics from the
/// forward pass to the backward one.
struct BatchNormBuffers {
    Buffer scale;
    Buffer bias;
    Buffer mean;
    Buffer variance;
    Buffer saved;
};

/// Normalises by the batch's statistics, and moves the stored ones. Rows are at least 2 long.
Launch batch_norm(Device& device, Rows channels, const BatchNorm& norm,
                  const BatchNormBuffers& buffers, bool relu, const Buffer& x, const Buffer& y);

/// `dx` may be `dy`.
Launch batch_norm_gradient(Device& device, Rows channels, const BatchNormBuffers& buffers,
                           bool relu, const Buffer& x, const Buffer& dy, const Buffer& dscale,
                           const Buffer& dbias, const Buffer& dx);

/// `dx` may be `dy`.
Launch relu_gradient(Device& device, std::int64_t size, const Buffer& y, const Buffer& dy,
                     const Buffer& dx);

/// `x`, `y` and `trace` are those of the forward pass.
Launch pool_gradient(Device& device, const PoolShape& shape, const Buffer& x, const Buffer& y,
                     const Buffer& trace, const Buffer& dy, const Buffer& dx);

Launch global_average_pool_gradient(Device& device, const Shape& input, const Buffer& dy,
                                    const Buffer& dx);

/// `classes` has a row of logits for each class. Writes the batch's mean loss, and its gradient.
Launch cross_entropy(Device& device, Rows classes, const Buffer& logits, const Buffer& labels,
                     const Buffer& gradient, const Buffer& loss);

}  // namespace espalier
