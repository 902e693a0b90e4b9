// Sums, maxima, softmax and norms along one axis.
#pragma once

#include "kernels_cpu/device/cpu.h"

namespace espalier {

// As those of `Engine`.

Launch sum_lines(Cpu& cpu, Lines lines, const Buffer& x, float factor, const Buffer& sums);
Launch find_maxima(Cpu& cpu, Lines lines, const Buffer& x, bool last, const Buffer& maxima,
                   const Buffer& places);
Launch softmax_lines(Cpu& cpu, Lines lines, bool log, const Buffer& x, const Buffer& y);
Launch standardize_rows(Cpu& cpu, Rows rows, float epsilon, const Buffer& x, const Buffer& y);

}  // namespace espalier
