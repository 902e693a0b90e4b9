// The one place in runtime/ that knows which engines there are.
#pragma once

#include "engine/engine.h"
#include "runtime/engine_choice.h"

namespace espalier {

/// Those that a driver has, in the order of their indices, and then the native engine's.
std::vector<DeviceInfo> every_device(int threads = 0);

/// With the engine set, unless nothing at all is asked for. Throws InputError if its parts
/// contradict each other, as those below do too.
EngineChoice completed(EngineChoice choice);

/// Throws DeviceError if none fits.
DeviceInfo chosen_device(const std::vector<DeviceInfo>& devices, const EngineChoice& choice);

/// Of this machine's. It loads no driver if the choice names the native engine.
DeviceInfo chosen_device(const EngineChoice& choice);

std::unique_ptr<Engine> open_engine(const EngineChoice& choice = {});

/// Sets the process up so that engines run at their best. It changes the environment, so it is for
/// `main` to call, before any thread starts.
void prepare_engines();

}  // namespace espalier
