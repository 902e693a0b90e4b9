// Makes a model's input of a camera's bytes.
#pragma once

#include "graph/normalization.h"
#include "graph/quantization.h"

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

/// The bytes on `grid` of those floats, as engine/integers/bytes.h lays them out, with no floats
/// made. False, and nothing is done, if `shape` has its channels last.
bool load_frame(const Frame& frame, const std::map<std::string, std::string>& metadata,
                const Shape& shape, const ByteGrid& grid, std::vector<std::int8_t>& bytes);

}  // namespace espalier
