// A convolution's input as a matrix, with a row for each channel and tap and a column for each
// output pixel.
#pragma once

#include "kernels_cl/conv/conv.h"

namespace espalier {

/// Room for the matrix: the workspace; or `input` itself if the window is `pointwise`, and then the
/// launches below are empty.
Buffer room_for_columns(Device& device, const ConvShape& shape, const Buffer& input);

Launch to_columns(Device& device, const ConvShape& shape, const Buffer& x, const Buffer& columns);

/// The transpose: each input gets the sum of the entries that would be copies of it.
Launch from_columns(Device& device, const ConvShape& shape, const Buffer& columns,
                    const Buffer& dx);

/// The 1x1 convolution that takes the output's gradient to the matrix's.
ConvShape column_product(const ConvShape& shape);

}  // namespace espalier
