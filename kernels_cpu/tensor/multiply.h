// Products of matrices that are both activations.
#pragma once

#include "kernels_cpu/device/cpu.h"

namespace espalier {

/// As `Engine::multiply`.
Launch multiply_batches(Cpu& cpu, const Operand& a, const Operand& b, const Operand& y);

}  // namespace espalier
