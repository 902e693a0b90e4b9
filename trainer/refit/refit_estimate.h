// What a stage that refits will need, from shapes alone.
#pragma once

#include "engine/device/device_info.h"
#include "trainer/refit/route.h"

namespace espalier {

struct RefitEstimate {
    /// At the device's peak, to which all else is converted.
    double operations = 0;
    /// On the device and the host together.
    std::int64_t bytes = 0;
    std::int64_t disk_bytes = 0;
};

/// `graph` has no free size. Throws InputError if the device has too little memory for a layer.
RefitEstimate estimate_refit(const DeviceInfo& device, const Graph& graph, const PruningPlan& plan,
                             const Sampling& sampling);

}  // namespace espalier
