// One sample's values on their way to a batch: resized, cut and normalised.
#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "graph/normalization.h"
#include "graph/tensor/tensor.h"

namespace espalier {

/// Channels, then any number of spatial axes. Bytes stay bytes for as long as they can.
struct Raster {
    Shape shape;
    std::variant<std::vector<std::uint8_t>, std::vector<float>> values;
};

/// From values that have their channels last.
Raster to_channels_first(const Raster& stored);

/// Both are Pillow's. `bilinear` widens its triangle when it shrinks, so no pixel is skipped.
enum class Filter { bilinear, nearest };

/// `size` has the spatial axes.
Raster resize(Raster raster, const Shape& size, Filter filter);

/// A box in the spatial axes.
struct Box {
    Shape origin;
    Shape size;
    /// Along the last axis.
    bool mirrored = false;
};

Raster cut(const Raster& raster, const Box& box);

/// A picture of `size`, with `picture` at `origin` and the opaque `grey` round it.
Raster pad(const Raster& picture, const Shape& origin, const Shape& size, std::uint8_t grey);

/// Writes one float for each of the raster's values.
void normalize(const Raster& raster, const std::vector<ChannelTransform>& transforms,
               bool channels_last, float* output);

/// The inverse, for a raster of `shape`.
Raster denormalize(const float* input, const Shape& shape,
                   const std::vector<ChannelTransform>& transforms, bool channels_last);

}  // namespace espalier
