// PNG files out, through libpng.
#include <png.h>

#include <array>

#include "base/error.h"
#include "data/codecs/image.h"

namespace espalier {

std::string encode_png(std::string_view pixels, std::int64_t width, std::int64_t channels) {
    constexpr std::array<png_uint_32, 4> formats{PNG_FORMAT_GRAY, PNG_FORMAT_GA, PNG_FORMAT_RGB,
                                                 PNG_FORMAT_RGBA};
    png_image image{.version = PNG_IMAGE_VERSION,
                    .width = static_cast<png_uint_32>(width),
                    .height = static_cast<png_uint_32>(std::ssize(pixels) / width / channels),
                    .format = formats.at(channels - 1)};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    std::string file(size, '\0');
    if (png_image_write_to_memory(&image, file.data(), &size, 0, pixels.data(), 0, nullptr) == 0)
        throw StorageError("cannot make a PNG: {}", image.message);
    file.resize(size);
    return file;
}

}  // namespace espalier
