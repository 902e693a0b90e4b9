// The parts of a training step.
#pragma once

#include "base/names.h"

namespace espalier {

/// `backward` is any gradient but a convolution's or a linear layer's two.
enum class Pass { forward, loss, input_gradient, weight_gradient, backward, update };
/// Checkpoints store these names, so they never change.
inline constexpr Names<Pass, 6> pass_names{
    {"forward", "loss", "input gradient", "weight gradient", "backward", "update"}};

inline constexpr std::array conv_passes{Pass::forward, Pass::input_gradient, Pass::weight_gradient};

}  // namespace espalier
