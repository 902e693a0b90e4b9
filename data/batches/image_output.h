// A model's output as an image file.
#pragma once

#include <string>

#include "graph/normalization.h"
#include "graph/tensor/tensor.h"

namespace espalier {

struct OutputPicture {
    std::string png;
    /// How many values were NaN, or did not round to one from 0 to 255.
    std::int64_t clipped = 0;
};

/// An 8-bit PNG of a batch of one, with 1, 3 or 4 channels, first or last. `normalization` is
/// undone, and values are rounded and clipped; NaN is black. Throws InputError.
OutputPicture output_as_png(const Tensor& output, const Normalization& normalization);

}  // namespace espalier
