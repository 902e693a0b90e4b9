// The ways in which one layer with weights can run, for whoever chooses among them.
#pragma once

#include "engine/conv/routine.h"
#include "engine/device/launch.h"

namespace espalier {

struct Tunable {
    std::string layer;
    Shape input;
    /// As its kernels see it.
    ConvShape shape;
    /// Those that may run it. The first is the one that its zeros suggest.
    std::vector<ConvKernel> kernels;
    /// That of its dense kernel, or none if that heeds no tile and no work-group.
    std::optional<Routine> routine;
    /// What it makes.
    Buffer y;
    /// It throws an Error if the device cannot follow the schedule.
    std::function<Launch(const ConvSchedule&)> bind;
};

/// Binds the layer under the schedule that is best for it.
using Scheduler = std::function<Launch(const Tunable&)>;

}  // namespace espalier
