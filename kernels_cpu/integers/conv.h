// The launches of convolutions on bytes.
#pragma once

#include "engine/integers/integer_engine.h"
#include "kernels_cpu/device/cpu.h"

namespace espalier {

simd::ToLevels to_levels(const Rounding& rounding);
simd::LevelSum sum_of(const Addition& addition);

/// As `IntegerEngine::integer_conv`, for weights that are lists.
Launch convolve_bytes(Cpu& cpu, const IntegerConv& layer, const std::optional<IntegerConv>& filter,
                      const Buffer& x, const Buffer& y);

/// The same for those that are a filter.
Launch filter_bytes(Cpu& cpu, const IntegerConv& layer, const Buffer& x, const Buffer& y);

}  // namespace espalier
