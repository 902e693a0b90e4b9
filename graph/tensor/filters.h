// Rearrangements of a convolution's weight, which is [outputs, inputs / groups, kernel...].
#pragma once

#include "graph/tensor/tensor.h"

namespace espalier {

/// Reverses every spatial axis, so that `Conv` computes the true convolution with `weight`.
Tensor flip_filters(Tensor weight);

/// [inputs, outputs / groups, kernel...], which is how ONNX and Caffe hold a ConvTranspose's
/// weight. It is its own inverse. Throws InputError if `groups` does not divide the first axis.
Tensor swap_filter_axes(const Tensor& weight, std::int64_t groups);

}  // namespace espalier
