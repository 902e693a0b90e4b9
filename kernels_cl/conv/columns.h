// A convolution's input as a matrix, with a row for each channel and tap and a column for each
// output pixel.
#pragma once

#include "kernels_cl/device/device.h"

namespace espalier {

/// Both launches are empty if the window is `pointwise`: see `room_for_columns`.
Launch to_columns(Device& device, const ConvShape& shape, const Buffer& x, const Buffer& columns);

/// The transpose: each input gets the sum of the entries that would be copies of it.
Launch from_columns(Device& device, const ConvShape& shape, const Buffer& columns,
                    const Buffer& dx);

}  // namespace espalier
