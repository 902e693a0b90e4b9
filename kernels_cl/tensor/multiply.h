// Products of two activations, as attention takes them.
#pragma once

#include "kernels_cl/device/device.h"

namespace espalier {

Launch multiply(Device& device, const Operand& a, const Operand& b, const Operand& y);

}  // namespace espalier
