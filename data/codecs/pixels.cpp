// Tells the formats of images apart, and holds what their readers share.
#include "data/codecs/pixels.h"

#include <algorithm>

#include "data/codecs/image.h"

namespace espalier {
namespace {

using namespace std::string_view_literals;
using Decoder = Pixels (*)(std::string_view, Reading);

/// Null for any other content.
Decoder decoder_for(std::string_view bytes) {
    if (bytes.starts_with("\x89PNG\r\n\x1a\n")) return decode_png;
    if (bytes.starts_with("\xff\xd8\xff")) return decode_jpeg;
    // Text may begin with BM too. Here the header's length follows, as four bytes of a small
    // number.
    if (bytes.starts_with("BM") && bytes.size() >= 18 && bytes.substr(15, 3) == "\0\0\0"sv)
        return decode_bmp;
    for (const std::string_view start : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}) {
        if (bytes.starts_with(start)) return decode_tiff;
    }
    if (bytes.starts_with("RIFF") && bytes.size() >= 12 && bytes.substr(8, 4) == "WEBP")
        return decode_webp;
    return nullptr;
}

/// A palette in which each index is its own grey is how BMP stores greys.
Pixels without_ramp(Pixels pixels) {
    if (pixels.palette.empty() || pixels.palette.size() > 256) return pixels;
    for (std::uint32_t i = 0; i < pixels.palette.size(); ++i) {
        if (pixels.palette[i] != rgba_of(i, i, i)) return pixels;
    }
    pixels.palette.clear();
    pixels.white = 255;
    return pixels;
}

}  // namespace

bool is_image(std::string_view bytes) {
    return decoder_for(bytes) != nullptr;
}

Pixels decode_pixels(std::string_view bytes, Reading reading) {
    if (const Decoder decode = decoder_for(bytes)) return without_ramp(decode(bytes, reading));
    if (bytes.empty()) throw InputError("is empty\n  copy or save it again, or remove it");
    throw InputError("is not a {} image\n  replace it with a PNG file, or remove it",
                     image_formats);
}

bool may_be_cut(std::string_view bytes) {
    const Decoder decode = decoder_for(bytes);
    return (decode == decode_png && !bytes.ends_with("IEND\xae\x42\x60\x82")) ||
           (decode == decode_jpeg && !bytes.ends_with("\xff\xd9"));
}

std::string_view telling_part(std::string_view bytes) {
    constexpr std::size_t end_bytes = 1024;
    const Decoder decode = decoder_for(bytes);
    if (decode != decode_png && decode != decode_jpeg) return bytes;
    return bytes.substr(std::max(bytes.size(), end_bytes) - end_bytes);
}

// EXIF is a TIFF file: a byte order, the offset of a table, and there 12 bytes for each tag.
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

InputError corrupt_image(std::string_view reason) {
    return InputError("is a corrupt image: {}\n  copy or save it again, or remove it", reason);
}

void check_pixel_count(std::int64_t height, std::int64_t width) {
    if (height < 1 || width < 1) throw corrupt_image("it has no pixels");
    if (height <= max_image_pixels / width) return;
    throw InputError("is {}x{} pixels, and the limit is {} million\n  shrink it or cut it up",
                     height, width, max_image_pixels / 1'000'000);
}

}  // namespace espalier
