// The device's speed at arithmetic, measured: a reported clock is not to be trusted.
#pragma once

#include "kernels_cl/device/device.h"

namespace espalier {

/// The best of several short runs. A multiply-add counts as two.
double measure_peak_gflops(Device& device);

}  // namespace espalier
