// Convolutions and linear layers with packed weights, in the vector shape.
#pragma once

#include "engine/conv/bands.h"
#include "kernels_cl/device/device.h"

namespace espalier {

/// `x` is the call's, after any unfolding.
Launch conv_in_bands(Device& device, const ConvCall& call, const Buffer& x);

/// What band.cl needs.
Defines band_defines(const Planes& planes, const Bands& bands, bool pooled);

inline Grid grid_of(const Bands& bands) {
    return {bands.counts.slabs, bands.counts.groups, bands.counts.bands};
}

}  // namespace espalier
