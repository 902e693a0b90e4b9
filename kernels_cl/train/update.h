// The optimisers' kernel.
#pragma once

#include "kernels_cl/device.h"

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
};

/// All the same size, a multiple of 16. Where `mask` is 0 the weight and its moments become 0.
/// The step is Adam's if there are `second_moments`, and otherwise SGD's.
struct UpdateBuffers {
    Buffer weights;
    Buffer gradients;
    Buffer mask;
    Buffer first_moments;
    Buffer second_moments;
};

Launch update_weights(Device& device, const UpdateBuffers& buffers, const Update& update);

}  // namespace espalier
