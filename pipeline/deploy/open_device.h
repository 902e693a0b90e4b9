// The one place where a command opens one of this machine's devices.
#pragma once

#include <memory>

#include "base/observer.h"
#include "kernels_cl/device/device.h"

namespace espalier {

/// `selector` is as `choose_device` takes it. `observer` is told which device that was. Throws
/// DeviceError.
std::unique_ptr<Device> open_device(std::string_view selector, Observer& observer);

}  // namespace espalier
