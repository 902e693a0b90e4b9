// Schedules that were chosen by measurement.
#pragma once

#include <optional>

#include "engine/conv/schedule.h"
#include "graph/tensor/tensor.h"

namespace espalier {

/// The fastest schedule for one layer of a model, at one size, on one kind of device.
struct TunedKernel {
    /// From `tuning_name`.
    std::string device;
    std::string layer;
    Shape input;
    ConvSchedule schedule;
    /// The build of the driver that a tile was measured on. If it is empty, any will do.
    std::string driver;

    bool operator==(const TunedKernel&) const = default;
};

using Tuning = std::vector<TunedKernel>;

/// All that the choice of a kernel depends on.
std::string tuning_name(const DeviceInfo& device);

/// The schedule recorded for the device, driver, layer and input of `wanted`.
std::optional<ConvSchedule> find_schedule(const Tuning& tuning, const TunedKernel& wanted);

/// Replaces any earlier choice for the same device, layer and input.
void record_kernel(Tuning& tuning, const TunedKernel& tuned);

}  // namespace espalier
