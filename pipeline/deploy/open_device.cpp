#include "pipeline/deploy/open_device.h"

#include <fmt/core.h>

#include "kernels_cl/opencl_engine.h"

namespace espalier {

std::unique_ptr<Device> open_device(std::string_view selector, Observer& observer) {
    const DeviceInfo info = choose_device(list_devices(), selector);
    observer.note(fmt::format("device {}: {} ({})", info.index, info.name, describe_kernels(info)));
    observer.throw_if_stopped();
    return std::make_unique<OpenClEngine>(info);
}

}  // namespace espalier
