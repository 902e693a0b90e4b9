#include "pipeline/deploy/open_device.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "graph/reference/halves.h"
#include "kernels_cl/opencl_engine.h"
#include "runtime/open_engine.h"
#include "trainer/ranks/cores.h"
#include "trainer/ranks/ranks.h"

namespace espalier {
namespace {

template <class Opened>
Opened announce(Opened engine, Observer& observer) {
    if (world().several())
        observer.note(fmt::format("{} ranks share the work; this is the first", world().count));
    const DeviceInfo& info = engine->info();
    observer.note(fmt::format(
        "{}: {} ({})", is_native(info) ? "native engine" : fmt::format("device {}", info.index),
        info.name, describe_kernels(info)));
    observer.throw_if_stopped();
    return engine;
}

std::shared_ptr<Engine> borrowed(Engine& open) {
    return {&open, [](Engine*) {}};
}

}  // namespace

std::unique_ptr<Engine> open_for_inference(const EngineChoice& choice, Observer& observer) {
    return announce(open_engine(choice), observer);
}

DeviceInfo device_for_rank(std::vector<DeviceInfo> devices, int local_rank) {
    const DeviceInfo best = choose_device(devices);
    // A second driver may offer the same hardware again.
    std::erase_if(devices, [&](const DeviceInfo& other) {
        return other.type != best.type || other.platform != best.platform;
    });
    return devices[local_rank % devices.size()];
}

std::unique_ptr<Device> open_for_training(std::string_view selector, Observer& observer) {
    const Ranks& ranks = world();
    const OnCores own(ranks.cores);  // A CPU's driver starts its threads now.
    DeviceInfo device = chosen_device({EngineKind::opencl, std::string(selector)});
    if (ranks.several() && selector.empty())
        device = device_for_rank(list_devices(), ranks.local_rank);
    return announce(std::make_unique<OpenClEngine>(device), observer);
}

std::shared_ptr<Engine> engine_to_time(const EngineChoice& choice, Engine* open) {
    if (open == nullptr) return open_engine(choice);
    const DeviceInfo& has = open->info();
    if (!completed(choice).engine) {
        return is_cpu_with_driver(has) ? open_engine({EngineKind::native}) : borrowed(*open);
    }
    const DeviceInfo wanted = chosen_device(choice);
    return has.index == wanted.index && has.compute_units == wanted.compute_units
               ? borrowed(*open)
               : open_engine(choice);
}

std::shared_ptr<Engine> engine_to_score(const Graph& model, Engine& open) try {
    if (!asks_for_halves(model) || open.info().wide()) return borrowed(open);
    DeviceInfo device = is_native(open.info()) ? choose_device(list_devices()) : open.info();
    device.shape = KernelShape::wide;
    return std::make_shared<OpenClEngine>(device);
} catch (const NoOpenCl& error) {
    throw NoOpenCl("{}\n  scoring halves needs OpenCL", error.what());
}

}  // namespace espalier
