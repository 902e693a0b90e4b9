#include "pipeline/deploy/open_device.h"

#include <fmt/core.h>

#include "kernels_cl/opencl_engine.h"
#include "runtime/open_engine.h"

namespace espalier {
namespace {

template <class Opened>
Opened announce(Opened engine, Observer& observer) {
    const DeviceInfo& info = engine->info();
    observer.note(fmt::format("device {}: {} ({})", info.index, info.name, describe_kernels(info)));
    observer.throw_if_stopped();
    return engine;
}

}  // namespace

std::unique_ptr<Engine> open_for_inference(std::string_view selector, Observer& observer) {
    return announce(open_engine(selector), observer);
}

std::unique_ptr<Device> open_for_training(std::string_view selector, Observer& observer) {
    return announce(std::make_unique<OpenClEngine>(choose_device(list_devices(), selector)),
                    observer);
}

}  // namespace espalier
