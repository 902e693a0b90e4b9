// Image files as rasters, turned upright as their EXIF data asks.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "data/colour.h"
#include "data/raster.h"

namespace espalier {

inline constexpr std::int64_t max_image_pixels = 120'000'000;

inline constexpr std::string_view image_formats = "PNG, JPEG, BMP, TIFF or WebP";

/// Whether `bytes` begin as a file of one of those formats does.
bool is_image(std::string_view bytes);

/// The part of a file that changes with almost any pixel: the end of compressed data, or all.
std::string_view telling_part(std::string_view bytes);

/// Height and width, from the header. Throws InputError if that is damaged or over the limit, or if
/// the file is truncated.
Shape image_size(std::string_view bytes);

/// Grey, RGB or RGBA for 1, 3 or 4 `channels`, from 0 to 255 whatever the file's depth.
/// Throws InputError.
Raster decode_picture(std::string_view bytes, std::int64_t channels);

struct MaskHeader {
    /// Grey or indices, grey and alpha, colour, or colour and alpha: 1 to 4.
    std::int64_t channels = 1;
    /// Empty unless it holds indices.
    std::vector<Rgba> palette;
};

/// Throws InputError, also for lossy compression.
MaskHeader read_mask_header(std::string_view bytes);

struct MaskPixel {
    /// A stored grey or a palette's index; nothing for a stored colour.
    std::optional<std::uint32_t> number;
    /// As a viewer shows it.
    Rgba colour = 0;
    bool indexed = false;

    // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the 0 that this compares with.
    auto operator<=>(const MaskPixel&) const = default;
};

using MaskValue = std::function<std::uint32_t(const MaskPixel&)>;

/// One channel of what `value_of` says, which is asked once for each run of equal pixels.
/// Throws InputError, also for lossy compression.
Raster decode_mask(std::string_view bytes, const MaskValue& value_of);

/// A PNG file of `pixels`, which are bytes of 1 to 4 `channels`, a pixel and then a row at a time.
std::string encode_png(std::string_view pixels, std::int64_t width, std::int64_t channels);

/// The same as a JPEG file, which is smaller and drops any alpha.
std::string encode_jpeg(std::string_view pixels, std::int64_t width, std::int64_t channels);

}  // namespace espalier
