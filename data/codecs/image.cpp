#include "data/codecs/image.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "data/codecs/pixels.h"
#include "data/layout.h"
#include "graph/normalization.h"

namespace espalier {
namespace {

/// The upright pixel (y, x) is the stored one numbered first + y * down + x * across.
struct Upright {
    Shape size;
    std::int64_t first;
    std::int64_t down;
    std::int64_t across;
};

Upright upright_of(const Pixels& pixels) {
    const std::size_t orientation = pixels.orientation;
    const bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
    const bool from_bottom =
        orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
    const std::int64_t column = from_right ? -1 : 1;
    const std::int64_t row = from_bottom ? -pixels.width : pixels.width;
    const std::int64_t first = (from_right ? pixels.width - 1 : 0) +
                               (from_bottom ? (pixels.height - 1) * pixels.width : 0);
    if (orientation <= 4) return {{pixels.height, pixels.width}, first, row, column};
    return {{pixels.width, pixels.height}, first, column, row};
}

/// Red, green, blue and alpha.
using Colour = std::array<std::uint32_t, 4>;

template <std::int64_t Bytes>
Colour colour_at(const std::uint8_t* pixel, std::int64_t channels) {
    const auto value = [&](std::int64_t c) -> std::uint32_t {
        return Bytes == 1 ? pixel[c] : pixel[2 * c] << 8 | pixel[2 * c + 1];
    };
    const std::uint32_t alpha = channels % 2 == 0 ? value(channels - 1) : (1U << 8 * Bytes) - 1;
    if (channels < 3) return {value(0), value(0), value(0), alpha};
    return {value(0), value(1), value(2), alpha};
}

/// Upright planes of `Value`, where `convert(colour, plane)` gives each value.
template <class Value, std::int64_t Bytes, class Convert>
Raster to_planes(const Pixels& pixels, std::int64_t planes, Convert convert) {
    const auto [size, first, down, across] = upright_of(pixels);
    const std::int64_t height = size[0];
    const std::int64_t width = size[1];
    const std::int64_t channels = pixels.channels;
    const std::uint8_t* input = pixels.bytes.data();
    std::vector<Value> values(planes * height * width);
    Value* output = values.data();
    for (std::int64_t y = 0; y < height; ++y) {
        for (std::int64_t x = 0; x < width; ++x) {
            const std::int64_t pixel = first + y * down + x * across;
            const Colour colour = colour_at<Bytes>(input + pixel * channels * Bytes, channels);
            for (std::int64_t c = 0; c < planes; ++c) {
                output[(c * height + y) * width + x] = convert(colour, c);
            }
        }
    }
    return {with_first(planes, size), std::move(values)};
}

std::uint32_t luma(const Colour& colour) {
    return grey_of(colour[0], colour[1], colour[2]);
}

std::uint32_t white_of(const Pixels& pixels) {
    return pixels.white != 0 ? pixels.white : (1U << 8 * pixels.value_bytes) - 1;
}

/// An index past the palette is black, as it is in viewers.
Rgba palette_entry(const Pixels& pixels, std::uint32_t index) {
    return index < pixels.palette.size() ? pixels.palette[index] : opaque_black;
}

/// A stored value in the range of a byte. Alpha that the file lacks is past `white`.
std::uint32_t stretched(std::uint32_t value, std::uint32_t white) {
    return std::min<std::uint32_t>((value * 255 + white / 2) / white, 255);
}

Rgba shown_colour(const Pixels& pixels, const Colour& stored) {
    if (!pixels.palette.empty()) return palette_entry(pixels, stored[0]);
    const std::uint32_t white = white_of(pixels);
    return rgba_of(stretched(stored[0], white), stretched(stored[1], white),
                   stretched(stored[2], white), stretched(stored[3], white));
}

void refuse_lossy_mask(const Pixels& pixels) {
    if (!pixels.lossy) return;
    throw InputError(
        "is a JPEG or another lossy file, whose compression changes a mask's values\n"
        "  save the masks as PNG files, from their originals");
}

}  // namespace

Shape image_size(std::string_view bytes) {
    return upright_of(decode_pixels(bytes, may_be_cut(bytes) ? Reading::picture : Reading::header))
        .size;
}

Raster decode_picture(std::string_view bytes, std::int64_t channels) {
    const Pixels pixels = decode_pixels(bytes, Reading::picture);
    const auto value = [channels](const Colour& colour, std::int64_t c) {
        return channels == 1 ? luma(colour) : colour[c];
    };
    const auto shown = [&](const Colour& stored, std::int64_t c) {
        const Rgba colour = shown_colour(pixels, stored);
        return value({colour >> 24, colour >> 16 & 255, colour >> 8 & 255, alpha_of(colour)}, c);
    };
    const std::uint32_t white = white_of(pixels);
    if (pixels.value_bytes == 1) {
        return pixels.palette.empty() && white == 255
                   ? to_planes<std::uint8_t, 1>(pixels, channels, value)
                   : to_planes<std::uint8_t, 1>(pixels, channels, shown);
    }
    if (!pixels.palette.empty()) return to_planes<std::uint8_t, 2>(pixels, channels, shown);
    return to_planes<float, 2>(pixels, channels, [&](const Colour& colour, std::int64_t c) {
        return static_cast<float>(std::min(value(colour, c), white)) /
               (static_cast<float>(white) / 255);
    });
}

MaskHeader read_mask_header(std::string_view bytes) {
    Pixels pixels = decode_pixels(bytes, Reading::header);
    refuse_lossy_mask(pixels);
    return {pixels.channels, std::move(pixels.palette)};
}

Raster decode_mask(std::string_view bytes, const MaskValue& value_of) {
    const Pixels pixels = decode_pixels(bytes, Reading::mask);
    refuse_lossy_mask(pixels);
    std::optional<Colour> last;
    float value = 0;
    float greatest = 0;
    const auto convert = [&](const Colour& stored, std::int64_t /*plane*/) {
        if (stored == last) return value;
        last = stored;
        const bool one_number = stored[0] == stored[1] && stored[0] == stored[2];
        value =
            static_cast<float>(value_of({one_number ? std::optional(stored[0]) : std::nullopt,
                                         shown_colour(pixels, stored), !pixels.palette.empty()}));
        greatest = std::max(greatest, value);
        return value;
    };
    Raster mask = pixels.value_bytes == 1 ? to_planes<float, 1>(pixels, 1, convert)
                                          : to_planes<float, 2>(pixels, 1, convert);
    if (greatest > 255) return mask;
    const auto& values = std::get<std::vector<float>>(mask.values);
    return {mask.shape, std::vector<std::uint8_t>(values.begin(), values.end())};
}

}  // namespace espalier
