// Noise that turns whole pixels black or white.
#pragma once

#include <span>

#include "base/random.h"
#include "graph/normalization.h"

namespace espalier {

/// Spoils about `share` of the pixels of one `sample`, which `transforms` have normalised. Black is
/// a stored 0 in every channel, and white is a stored 255, or 1 in data of floats.
void add_salt_and_pepper(std::span<float> sample, double share,
                         const std::vector<ChannelTransform>& transforms, bool integers,
                         bool channels_last, Random random);

}  // namespace espalier
