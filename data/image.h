// PNG and JPEG files as rasters, turned upright as their EXIF data asks.
#pragma once

#include <string_view>

#include "data/raster.h"

namespace espalier {

inline constexpr std::int64_t max_image_pixels = 120'000'000;

/// Whether `bytes` begin as a PNG or JPEG file does.
bool is_image(std::string_view bytes);

/// Height and width, from the header. Throws InputError if that is damaged or over the limit, or if
/// the file is truncated.
Shape image_size(std::string_view bytes);

/// Grey, RGB or RGBA for 1, 3 or 4 `channels`, from 0 to 255 whatever the file's depth.
/// Throws InputError.
Raster decode_picture(std::string_view bytes, std::int64_t channels);

/// One channel of stored greys or palette indices. Throws InputError, also for colours
/// and for JPEG.
Raster decode_mask(std::string_view bytes);

/// A PNG file of `pixels`, which are bytes of 1 to 4 `channels`, a pixel and then a row at a time.
std::string encode_png(std::string_view pixels, std::int64_t width, std::int64_t channels);

}  // namespace espalier
