// A convolution or linear layer as its kernels see it.
#pragma once

#include <optional>

#include "engine/tensor/blend.h"
#include "engine/tensor/planes.h"
#include "graph/graph.h"

namespace espalier {

struct ConvShape {
    /// One plane for each image of the batch.
    Planes planes;
    std::int64_t groups = 1;
    /// Channels in each group.
    std::int64_t inputs = 1;
    std::int64_t outputs = 1;

    /// For a 3-D window: it makes a channel of each channel and tap in depth, and a plane of each
    /// image and output in depth. The rest of this shape is the 2-D convolution after it, whose
    /// weights lie as the 3-D one's do.
    std::optional<Blend> unfolding;

    std::int64_t filter_size() const { return inputs * planes.taps(); }
    std::int64_t weights() const { return groups * outputs * filter_size(); }
    std::int64_t macs() const { return weights() * planes.output_pixels(); }
};

ConvShape conv_shape(const Conv& conv, const Shape& input, const Shape& weight);

/// The convolution whose input gradient `conv` is: its inputs are the outputs of `conv`.
ConvShape conv_shape(const ConvTranspose& conv, const Shape& input, const Shape& weight);

/// In the device order, a linear layer is a 1x1 convolution with one pixel for each sample.
ConvShape linear_shape(const Shape& input, const Shape& weight);

/// Of a node that `has_weights`.
ConvShape conv_shape_of(const Node& node, const Shape& input, const Shape& weight);

/// The 1x1 convolution that takes the gradient of a convolution's output to that of its input as a
/// matrix, which has a row for each channel and tap and a column for each output pixel.
ConvShape column_product(const ConvShape& shape);

}  // namespace espalier
