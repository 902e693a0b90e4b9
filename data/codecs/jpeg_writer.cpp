// JPEG files out, through stb_image_write.
#include <stb_image_write.h>

#include "base/error.h"
#include "data/codecs/image.h"

namespace espalier {

std::string encode_jpeg(std::string_view pixels, std::int64_t width, std::int64_t channels) {
    constexpr int quality = 75;
    const auto append = [](void* file, void* bytes, int count) {
        static_cast<std::string*>(file)->append(static_cast<const char*>(bytes), count);
    };
    std::string file;
    if (stbi_write_jpg_to_func(append, &file, static_cast<int>(width),
                               static_cast<int>(std::ssize(pixels) / width / channels),
                               static_cast<int>(channels), pixels.data(), quality) == 0)
        throw StorageError("cannot make a JPEG");
    return file;
}

}  // namespace espalier
