// A convolution's input gradient as another convolution, of dy at stride 1.
//
// At a stride of s, the inputs whose positions are equal modulo s form a phase, and each tap
// reaches just one phase. So each phase is a small convolution of its own, and no product is with a
// zero.
#pragma once

#include "kernels_cl/train/conv/listed_conv.h"

namespace espalier {

struct Phases {
    /// Each group has an output channel for each phase and input channel, in that order. At stride
    /// 1 its output is dx itself.
    ListedConv conv;
    /// For each row and column modulo the stride: its phase, or -1 if no tap reaches it.
    std::vector<std::int32_t> numbers;
};

/// False where a stride and a wide dilation leave the phases' windows nearly empty.
bool has_compact_phases(const Planes& planes);

Phases phases_of(const ConvShape& shape, LiveWeights live);

/// From the outputs of `phases.conv` to dx.
Launch interleave(Device& device, const ConvShape& shape, const Phases& phases,
                  const Buffer& outputs, const Buffer& dx);

}  // namespace espalier
