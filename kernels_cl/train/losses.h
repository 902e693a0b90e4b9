// The losses, with their gradients.
#pragma once

#include "kernels_cl/tensor/pointwise.h"

namespace espalier {

/// The loss is the sum of `loss_parts` floats, so that many cores can share a large one.
inline constexpr std::int64_t loss_parts = 32;

struct LossBuffers {
    /// Labels, or values in the order of the output.
    Buffer targets;
    /// One float, which multiplies the sum over the samples.
    Buffer weight;
    Buffer parts;
};

/// `classes` has a row of logits for each class. A negative label is ignored.
Launch cross_entropy(Device& device, Rows classes, const Buffer& logits, const LossBuffers& buffers,
                     const Buffer& gradient);

/// The targets are a teacher's logits, and both are divided by `temperature`.
Launch soft_divergence(Device& device, Rows classes, float temperature, const Buffer& logits,
                       const LossBuffers& buffers, const Buffer& gradient);

/// Squared differences, or `absolute` ones.
Launch distance_loss(Device& device, std::int64_t size, bool absolute, const Buffer& y,
                     const LossBuffers& buffers, const Buffer& gradient);

}  // namespace espalier
