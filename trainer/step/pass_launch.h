// One launch of a training step, and what it is for.
#pragma once

#include "engine/device/launch.h"
#include "kernels_cl/train/conv/pass.h"

namespace espalier {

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
