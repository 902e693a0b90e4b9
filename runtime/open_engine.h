// The one place in runtime/ that knows which engines there are.
#pragma once

#include "engine/engine.h"

namespace espalier {

/// `selector` is a device's index, its type or part of its name; if it is empty, the best device is
/// taken. Throws DeviceError if there is none.
std::unique_ptr<Engine> open_engine(std::string_view selector);

/// Sets the process up so that engines run at their best. It changes the environment, so it is for
/// `main` to call, before any thread starts.
void prepare_engines();

}  // namespace espalier
