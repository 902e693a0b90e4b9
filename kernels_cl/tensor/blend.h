// The kernel of a `Blend`.
#pragma once

#include "kernels_cl/device/device.h"

namespace espalier {

Launch blend(Device& device, const Blend& blend, const Buffer& x, const Buffer& y);

}  // namespace espalier
