// The optimisers' kernel.
#pragma once

#include "kernels_cl/device/device.h"

namespace espalier {

/// The numbers of one step. Mirrors Update in update.cl.
struct Update {
    float rate = 0;
    /// Under SGD, `beta1` is the momentum, and the fields up to `epsilon` are unused.
    float beta1 = 0;
    float beta2 = 0;
    /// 1 - beta, rounded only once: in floats, 1 - 0.999 is wrong in its fifth digit.
    float complement1 = 0;
    float complement2 = 0;
    /// 1 - beta^step.
    float correction1 = 1;
    float correction2 = 1;
    float epsilon = 0;
    float l2 = 0;
    float l1 = 0;
    /// The decay acts on the weight, and not through the gradient.
    cl_int decoupled = 0;
    cl_int nesterov = 0;
    /// Multiplies the gradients, which may be a sum over several batches.
    float gradient_scale = 1;
    /// The most that their length may then be, if there is a `squared_length`.
    float clip_norm = 0;
};

/// The weights that share an entry of `UpdateBuffers::multipliers`: as many as the widest vector.
inline constexpr std::int64_t update_block = 16;

/// The first five are the same size, a multiple of `update_block`. Where `mask` is 0 the weight and
/// its moments become 0. The step is Adam's if there are `second_moments`, and otherwise SGD's.
struct UpdateBuffers {
    Buffer weights;
    Buffer gradients;
    Buffer mask;
    Buffer first_moments;
    Buffer second_moments;
    /// For each block, a factor on the rate and one on the decay; or empty.
    Buffer multipliers;
    /// Of all the gradients; or empty.
    Buffer squared_length;
};

Launch update_weights(Device& device, const UpdateBuffers& buffers, const Update& update);

}  // namespace espalier
