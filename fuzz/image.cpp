// An image file, as a picture and as a mask.
#include "data/codecs/image.h"

#include "data/checksum.h"
#include "data/codecs/pixels.h"
#include "data/layout.h"
#include "fuzz/target.h"

namespace espalier {
namespace {

/// Larger images only take longer.
constexpr std::int64_t most_pixels = 100'000;

/// Mends each chunk's CRC, which would otherwise turn away nearly every mutation.
void mend_png_checksums(std::string& file) {
    for (std::size_t at = 8; at + 12 <= file.size();) {
        std::size_t length = 0;
        for (int i = 0; i < 4; ++i) length = length << 8 | static_cast<unsigned char>(file[at + i]);
        if (at + 12 + length > file.size()) return;
        const unsigned long crc = crc_of(file.substr(at + 4, 4 + length));
        for (int i = 0; i < 4; ++i)
            file[at + 8 + length + i] = static_cast<char>(crc >> (24 - 8 * i));
        at += 12 + length;
    }
}

}  // namespace

void fuzz(std::string_view bytes) {
    std::string file(bytes);
    if (file.starts_with("\x89PNG")) mend_png_checksums(file);
    const Pixels header = decode_pixels(file, Reading::header);
    if (header.height * header.width > most_pixels) return;

    const Shape size = image_size(file);
    for (const std::int64_t channels : {1, 4}) {
        const Raster picture = decode_picture(file, channels);
        require(picture.shape == with_first(channels, size));
        resize(picture, {5, 3}, channels == 1 ? Filter::nearest : Filter::bilinear);
    }
    const auto number = [](const MaskPixel& pixel) { return pixel.number.value_or(0); };
    require(decode_mask(file, number).shape == with_first(1, size));
}

}  // namespace espalier
