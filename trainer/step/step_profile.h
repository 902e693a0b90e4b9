// Where the time of a training step goes.
#pragma once

#include "engine/engine.h"
#include "trainer/step/pass_launch.h"

namespace espalier {

/// The launches of one layer in one pass.
struct PassTime {
    std::string layer;
    Pass pass;
    std::string kernel;
    double ms = 0;
    /// Zeros included.
    std::int64_t macs = 0;
};

/// In the order in which they first run.
using StepProfile = std::vector<PassTime>;

/// Each time is the median over about a second of steps, and at least three.
StepProfile profile_step(Engine& engine, const std::vector<PassLaunch>& launches);

}  // namespace espalier
