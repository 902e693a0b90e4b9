// The one place where a command opens one of this machine's devices.
#pragma once

#include <memory>

#include "base/observer.h"
#include "kernels_cl/device/device.h"

namespace espalier {

/// `selector` is as `open_engine` takes it. `observer` is told which device that was. Both throw
/// DeviceError.
std::unique_ptr<Engine> open_for_inference(std::string_view selector, Observer& observer);
/// Only OpenCL trains.
std::unique_ptr<Device> open_for_training(std::string_view selector, Observer& observer);

}  // namespace espalier
