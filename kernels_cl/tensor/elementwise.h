// One kernel for all element-wise arithmetic, and for every copy between views.
#pragma once

#include "kernels_cl/device/device.h"

namespace espalier {

Launch elementwise(Device& device, Function function, const std::vector<Operand>& inputs,
                   const Operand& y);

/// Binds a kernel that takes four buffers, a Walk (walk.cl) and then `extras`. The first operand is
/// written, and the others are broadcast to it; those left out are null.
Launch bind_walk(Device& device, const Program& program, const char* kernel,
                 std::vector<Operand> operands, const std::vector<Argument>& extras);

}  // namespace espalier
