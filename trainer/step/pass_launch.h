// One launch of a training step, and what it is for.
#pragma once

#include "base/names.h"
#include "kernels_cl/device/device.h"

namespace espalier {

/// `backward` is any gradient but a convolution's or a linear layer's two.
enum class Pass { forward, loss, input_gradient, weight_gradient, backward, update };
inline constexpr Names<Pass, 6> pass_names{
    {"forward", "loss", "input gradient", "weight gradient", "backward", "update"}};

struct PassLaunch {
    /// Empty for the loss and the update.
    std::string layer;
    Pass pass;
    /// It has its kernel's name.
    Launch launch;
    /// Zeros included.
    std::int64_t macs = 0;
    /// About how many values it reads and writes.
    std::int64_t values = 0;
};

}  // namespace espalier
