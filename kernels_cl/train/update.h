// The optimisers' kernel.
#pragma once

#include "kernels_cl/device/device.h"
#include "kernels_cl/train/shared.h"

namespace espalier {

using Update = shared::Update;
inline constexpr std::int64_t update_block = shared::UPDATE_BLOCK;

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

/// For training with the rounding. Each is as large as the weights.
struct RoundingBuffers {
    /// 0 for a weight that stays a float.
    Buffer scales;
    Buffer highest_levels;
    Buffer rounded;
};

Launch round_weights(Device& device, const Buffer& weights, const RoundingBuffers& rounding);

}  // namespace espalier
