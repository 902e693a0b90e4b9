// Element-wise functions of tensors seen through strides.
#pragma once

#include "kernels_cpu/device/cpu.h"

namespace espalier {

// As those of `Engine`.

Launch map_elements(Cpu& cpu, Function function, const std::vector<Operand>& inputs,
                    const Operand& y);

Launch scale_shift_rows(Cpu& cpu, Rows rows, const Buffer& x, const Buffer& scale,
                        const Buffer& shift, bool relu, const Buffer& y);

}  // namespace espalier
