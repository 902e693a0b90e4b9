// A sparse matrix along one axis: see engine/tensor/blend.h.
#pragma once

#include "kernels_cpu/device/cpu.h"

namespace espalier {

Launch blend_lines(Cpu& cpu, const Blend& blend, const Buffer& x, const Buffer& y);

}  // namespace espalier
