// PNG files, put together byte by byte.
#pragma once

#include <zlib.h>

#include <cstdint>
#include <string>
#include <vector>

namespace espalier {

inline std::string big_endian(std::uint32_t value) {
    std::string bytes;
    for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(value >> shift);
    return bytes;
}

inline std::string chunk(const std::string& type, const std::string& data) {
    const std::string body = type + data;
    return big_endian(data.size()) + body +
           big_endian(crc32(0, reinterpret_cast<const Bytef*>(body.data()), body.size()));
}

enum PngType : char { grey = 0, rgb = 2, palette = 3, grey_alpha = 4, rgba = 6 };

struct Png {
    std::uint32_t width;
    /// As the file orders them.
    std::vector<std::string> rows;
    PngType type = grey;
    char depth = 8;
    std::string chunks;
    std::uint32_t height = rows.size();
    char interlaced = 0;
};

inline std::string png(const Png& image) {
    std::string rows;
    for (const std::string& row : image.rows) rows += '\0' + row;
    uLongf size = compressBound(rows.size());
    std::string packed(size, '\0');
    compress(reinterpret_cast<Bytef*>(packed.data()), &size,
             reinterpret_cast<const Bytef*>(rows.data()), rows.size());
    const std::string header = big_endian(image.width) + big_endian(image.height) +
                               std::string{image.depth, image.type, 0, 0, image.interlaced};
    return "\x89PNG\r\n\x1a\n" + chunk("IHDR", header) + image.chunks +
           chunk("IDAT", packed.substr(0, size)) + chunk("IEND", "");
}

inline std::string plain_png(char value, std::uint32_t height = 1, std::uint32_t width = 1) {
    return png({width, std::vector(height, std::string(width, value))});
}

}  // namespace espalier
