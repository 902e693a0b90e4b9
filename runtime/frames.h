// Makes a model's input of a camera's bytes.
#pragma once

#include "graph/normalization.h"
#include "graph/tensor/tensor.h"

namespace espalier {

struct Frame {
    enum Format { grey, rgb, bgr };

    const std::uint8_t* pixels;
    std::size_t width, height, row_stride;
    Format format;
};

/// With the normalisation that a graph's `metadata` records. Throws InputError, and changes
/// nothing, if it records none, or unless `input` is one picture of the frame's size.
void load_frame(const Frame& frame, const std::map<std::string, std::string>& metadata,
                Tensor& input);

}  // namespace espalier
