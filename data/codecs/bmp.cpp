// BMP files, through stb_image. It paints what a short file lacks, and gives no indices, so the
// length and the palette are read here.
#include <stb_image.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "base/arithmetic.h"
#include "base/files.h"
#include "data/codecs/pixels.h"

namespace espalier {
namespace {

/// Where the headers hold each field.
enum BmpField : std::size_t {
    bmp_pixels_start = 10,
    bmp_info = 14,
    bmp_width = 18,
    bmp_height = 22,
    bmp_bits = 28,
    bmp_compression = 30,
    bmp_colour_count = 46,
};

constexpr std::uint32_t least_bmp_info_bytes = 40;
constexpr std::uint32_t bmp_uncompressed = 0;
constexpr std::uint32_t bmp_bit_fields = 3;

std::uint32_t little_endian(std::string_view bytes, std::size_t at, std::size_t count = 4) {
    if (at + count > bytes.size()) throw corrupt_image(truncated_image);
    std::uint32_t value = 0;
    while (count-- > 0) value = value << 8 | static_cast<unsigned char>(bytes[at + count]);
    return value;
}

/// The same file with a palette in which each index is its own grey.
std::string with_ramp(std::string_view headers, std::string_view rows) {
    std::string file(headers);
    for (int index = 0; index < 256; ++index) file.append(4, static_cast<char>(index));
    for (std::size_t i = 0; i < 4; ++i)
        file[bmp_pixels_start + i] = static_cast<char>(file.size() >> 8 * i);
    return file.append(rows);
}

}  // namespace

Pixels decode_bmp(std::string_view bytes, Reading reading) {
    const std::size_t info_bytes = little_endian(bytes, bmp_info);
    const std::uint32_t compression = little_endian(bytes, bmp_compression);
    if (info_bytes < least_bmp_info_bytes ||
        (compression != bmp_uncompressed && compression != bmp_bit_fields)) {
        throw InputError(
            "is a compressed BMP file, or one of OS/2's\n  replace it with a PNG file");
    }
    const auto length = [&](std::size_t at) {
        return std::abs(std::int64_t{static_cast<std::int32_t>(little_endian(bytes, at))});
    };
    const std::int64_t bits = little_endian(bytes, bmp_bits, 2);
    Pixels pixels{length(bmp_height), length(bmp_width), bits <= 8 ? 1 : bits == 32 ? 4 : 3};
    check_pixel_count(pixels.height, pixels.width);

    // Each row is padded to four bytes, but some writers leave the last one's padding out.
    const std::size_t rows_start = little_endian(bytes, bmp_pixels_start);
    const std::size_t row_bytes = divide_up(pixels.width * bits, 8);
    if (rows_start + (pixels.height - 1) * round_up(row_bytes, 4) + row_bytes > bytes.size())
        throw corrupt_image(truncated_image);
    const std::size_t palette_start = bmp_info + info_bytes;
    if (rows_start < palette_start || bytes.size() > max_file_bytes / 2)
        throw corrupt_image("its header does not fit its length");

    std::string indexed;
    if (bits <= 8) {
        const std::size_t declared = little_endian(bytes, bmp_colour_count);
        const std::size_t count = std::min({declared == 0 ? 256 : declared, std::size_t{1} << bits,
                                            (rows_start - palette_start) / 4});
        if (count == 0) throw corrupt_image("it has no palette");
        for (std::size_t i = 0; i < count; ++i)
            pixels.palette.push_back(made_opaque(little_endian(bytes, palette_start + 4 * i) << 8));
    }
    if (reading == Reading::header) return pixels;

    if (bits <= 8) {
        indexed = with_ramp(bytes.substr(0, palette_start), bytes.substr(rows_start));
        bytes = indexed;
    }
    int width = 0;
    int height = 0;
    const std::unique_ptr<stbi_uc, void (*)(void*)> values(
        stbi_load_from_memory(reinterpret_cast<const stbi_uc*>(bytes.data()),
                              static_cast<int>(bytes.size()), &width, &height, nullptr,
                              static_cast<int>(pixels.channels)),
        stbi_image_free);
    if (!values || width != pixels.width || height != pixels.height)
        throw InputError("is a kind of BMP file that cannot be read\n  replace it with a PNG file");
    pixels.bytes.assign(values.get(),
                        values.get() + pixels.height * pixels.width * pixels.channels);
    return pixels;
}

}  // namespace espalier
