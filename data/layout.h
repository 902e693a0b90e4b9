// The shape of one sample, and where its channels are.
#pragma once

#include "graph/tensor/tensor.h"

namespace espalier {

/// A batch's shape gives a sample's, and a sample's gives its spatial size.
Shape without_first(const Shape& shape);
Shape with_first(std::int64_t size, Shape shape);

/// Whether a sample's last axis has up to four channels, behind axes that are too long for that.
bool looks_channels_last(const Shape& sample);

Shape to_channels_first(Shape sample);
Shape to_channels_last(Shape sample);

/// Whether `shape` has each size that `wanted` does not leave free.
bool fits(const Shape& shape, const Shape& wanted);

/// One sample of a model's input.
struct InputLayout {
    /// Channels first, whatever the model's order.
    Shape sample;
    bool channels_last = false;
};

/// `input` has a batch axis, and perhaps free sizes.
InputLayout layout_of(const Shape& input);

/// The same, for an input that is to take images: 1, 3 or 4 channels, a height and a width.
/// Throws InputError.
InputLayout image_layout_of(const Shape& input);

/// `wanted`, with `size` where it is free.
Shape fill_free_sizes(Shape wanted, const Shape& size);

}  // namespace espalier
