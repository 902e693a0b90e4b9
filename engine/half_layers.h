// Which operators of an engine can read and write activations of halves, beside floats.
#pragma once

#include "engine/conv/conv_shape.h"
#include "engine/device/device_info.h"
#include "engine/tensor/pool_shape.h"

namespace espalier {

/// For `Engine::conv` and `Engine::transposed_depthwise`.
inline bool convolves_halves(const DeviceInfo& device, const ConvShape& shape) {
    return device.wide() && !shape.unfolding;
}

inline bool pools_halves(const DeviceInfo& device, const PoolShape& shape) {
    return device.wide() && !shape.unfolding && shape.kind != PoolKind::picked_median &&
           shape.kind != PoolKind::spread_median;
}

}  // namespace espalier
