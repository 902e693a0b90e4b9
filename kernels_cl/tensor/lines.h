// Kernels that work along one axis of a tensor.
#pragma once

#include "graph/tensor/tensor.h"
#include "kernels_cl/device/device.h"

namespace espalier {

Launch line_sums(Device& device, Lines lines, const Buffer& x, float factor, const Buffer& sums);

Launch line_maxima(Device& device, Lines lines, const Buffer& x, bool last, const Buffer& maxima,
                   const Buffer& places);

Launch softmax(Device& device, Lines lines, bool log, const Buffer& x, const Buffer& y);

/// Binds a kernel that takes the Lines of line.cl and then `arguments`.
Launch bind_lines(Device& device, const Program& program, const char* kernel, Lines lines,
                  std::vector<Argument> arguments);

}  // namespace espalier
