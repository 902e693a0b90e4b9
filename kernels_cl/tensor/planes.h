// A window's geometry, as the kernels take it.
#pragma once

#include "kernels_cl/device/device.h"
#include "kernels_cl/tensor/shared.h"

namespace espalier {

/// What window.cl needs.
Defines window_defines(const Planes& planes);

shared::Planes planes_argument(const Planes& planes);
shared::Channels channels_argument(const ConvShape& shape);

}  // namespace espalier
