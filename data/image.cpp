#include "data/image.h"

#include <array>

#include "base/error.h"
#include "data/image_codecs.h"
#include "data/layout.h"

namespace espalier {
namespace {

constexpr std::string_view png_start = "\x89PNG\r\n\x1a\n";
constexpr std::string_view png_end = "IEND\xae\x42\x60\x82";
constexpr std::string_view jpeg_start = "\xff\xd8\xff";
constexpr std::string_view jpeg_end = "\xff\xd9";

Pixels decode(std::string_view bytes, Reading reading) {
    if (bytes.starts_with(png_start)) return decode_png(bytes, reading);
    if (bytes.starts_with(jpeg_start)) return decode_jpeg(bytes, reading);
    throw InputError("is {}\n  save it as PNG or JPEG, or remove it",
                     bytes.empty() ? "empty" : "not a PNG or JPEG image");
}

/// EXIF is a TIFF file: a byte order, the offset of a table, and there 12 bytes for each tag.
/// Without a sound orientation tag, the answer is 1: upright.
std::size_t exif_orientation(std::string_view exif) {
    constexpr std::size_t orientation_tag = 0x112;
    const auto number = [&](std::size_t at, std::size_t count) {
        std::size_t value = 0;
        for (std::size_t i = 0; i < count && at + count <= exif.size(); ++i) {
            const std::size_t place = exif.starts_with("II") ? count - 1 - i : i;
            value = value << 8 | static_cast<unsigned char>(exif[at + place]);
        }
        return value;
    };
    const std::size_t table = number(4, 4);
    for (std::size_t i = 0; i < number(table, 2); ++i) {
        const std::size_t entry = table + 2 + 12 * i;
        const std::size_t value = number(entry + 8, 2);
        if (number(entry, 2) == orientation_tag && value >= 1 && value <= 8) return value;
    }
    return 1;
}

/// The upright pixel (y, x) is the stored one numbered first + y * down + x * across.
struct Upright {
    Shape size;
    std::int64_t first;
    std::int64_t down;
    std::int64_t across;
};

Upright upright_of(const Pixels& pixels) {
    const std::size_t orientation = exif_orientation(pixels.exif);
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
template <class Value, class Convert>
Raster to_planes(const Pixels& pixels, std::int64_t planes, Convert convert) {
    constexpr std::int64_t bytes = sizeof(Value) == 1 ? 1 : 2;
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
            const Colour colour = colour_at<bytes>(input + pixel * channels * bytes, channels);
            for (std::int64_t c = 0; c < planes; ++c) {
                output[(c * height + y) * width + x] = convert(colour, c);
            }
        }
    }
    return {with_first(planes, size), std::move(values)};
}

/// ITU-R 601's weights in 16-bit fixed point, as Pillow has them.
std::uint32_t luma(const Colour& colour) {
    return (colour[0] * 19595 + colour[1] * 38470 + colour[2] * 7471 + 0x8000) >> 16;
}

}  // namespace

void CodecFault::report() const {
    throw InputError("is a corrupt image: {}\n  copy or save it again, or remove it", reason);
}

void check_pixel_count(std::int64_t height, std::int64_t width) {
    if (height * width <= max_image_pixels) return;
    throw InputError("is {}x{} pixels, and the limit is {} million\n  shrink it or cut it up",
                     height, width, max_image_pixels / 1'000'000);
}

bool is_image(std::string_view bytes) {
    return bytes.starts_with(png_start) || bytes.starts_with(jpeg_start);
}

Shape image_size(std::string_view bytes) {
    // Cameras append data of their own, so only decoding tells whether another ending is a fault.
    const bool ends_well = bytes.ends_with(bytes.starts_with(png_start) ? png_end : jpeg_end);
    return upright_of(decode(bytes, ends_well ? Reading::header : Reading::picture)).size;
}

Raster decode_picture(std::string_view bytes, std::int64_t channels) {
    const Pixels pixels = decode(bytes, Reading::picture);
    const auto value = [channels](const Colour& colour, std::int64_t c) {
        return channels == 1 ? luma(colour) : colour[c];
    };
    if (pixels.value_bytes == 1) return to_planes<std::uint8_t>(pixels, channels, value);
    return to_planes<float>(pixels, channels, [&](const Colour& colour, std::int64_t c) {
        return static_cast<float>(value(colour, c)) / (65535.0F / 255);
    });
}

Raster decode_mask(std::string_view bytes) {
    if (bytes.starts_with(jpeg_start)) {
        throw InputError(
            "is a JPEG file, whose compression changes a mask's values\n"
            "  save the masks as grey or palette PNG files");
    }
    const Pixels pixels = decode(bytes, Reading::mask);
    const auto grey = [](const Colour& colour, std::int64_t /*plane*/) {
        if (colour[0] == colour[1] && colour[0] == colour[2]) return colour[0];
        throw InputError(
            "has the colour ({}, {}, {}), and a mask holds one number a pixel\n"
            "  save the masks as grey or palette PNG files",
            colour[0], colour[1], colour[2]);
    };
    return pixels.value_bytes == 1 ? to_planes<std::uint8_t>(pixels, 1, grey)
                                   : to_planes<float>(pixels, 1, grey);
}

}  // namespace espalier
