// The one place where a command opens one of this machine's devices.
#pragma once

#include <memory>

#include "base/observer.h"
#include "graph/graph.h"
#include "kernels_cl/device/device.h"
#include "runtime/engine_choice.h"

namespace espalier {

/// `observer` is told which device that was. Both throw DeviceError.
std::unique_ptr<Engine> open_for_inference(const EngineChoice& choice, Observer& observer);
/// Only OpenCL trains. With no `selector`, each rank opens its `device_for_rank`.
std::unique_ptr<Device> open_for_training(std::string_view selector, Observer& observer);

/// The ranks of a machine take its best kind of device in turn.
DeviceInfo device_for_rank(std::vector<DeviceInfo> devices, int local_rank);

/// The engine that times a board that is this machine. One that is `open` already serves if it is
/// that, or if it is a GPU or an accelerator and the choice leaves all open.
std::shared_ptr<Engine> engine_to_time(const EngineChoice& choice, Engine* open);

/// `open`, unless the model asks for halves and it has none. This machine's OpenCL then runs the
/// kernels of a GPU, even on a CPU. Throws DeviceError.
std::shared_ptr<Engine> engine_to_score(const Graph& model, Engine& open);

}  // namespace espalier
