#include "kernels_cl/train/update.h"

#include "base/arithmetic.h"
#include "kernels_cl/tensor/pointwise.h"
#include "kernels_cl/train/update.cl.h"

namespace espalier {

Launch update_weights(Device& device, const UpdateBuffers& buffers, const Update& update) {
    const std::int64_t size = buffers.weights.size();
    const std::int64_t piece = piece_size(device, size, device.lanes());
    return device.bind(
        update_cl, "update", Defines{}.set("ADAM", buffers.second_moments ? 1 : 0),
        {divide_up(size, piece)},
        {buffers.weights, buffers.gradients, buffers.mask, buffers.first_moments,
         buffers.second_moments, buffers.multipliers, buffers.squared_length, update, size, piece});
}

Launch round_weights(Device& device, const Buffer& weights, const RoundingBuffers& rounding) {
    const std::int64_t piece = piece_size(device, weights.size(), device.lanes());
    return device.bind(update_cl, "round_weights", Defines{}.set("ADAM", 0),
                       {divide_up(weights.size(), piece)},
                       {weights, rounding.scales, rounding.highest_levels, rounding.rounded,
                        weights.size(), piece});
}

}  // namespace espalier
