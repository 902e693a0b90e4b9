// PNG files, through libpng.
#include <png.h>

#include <cstring>
#include <new>

#include "data/codecs/pixels.h"

namespace espalier {
namespace {

/// libpng refuses a larger chunk of metadata, and its own 8 MB is less than editors write.
constexpr png_alloc_size_t max_chunk_bytes = 256'000'000;

struct PngReader {
    explicit PngReader(std::string_view bytes) : rest(bytes) {
        const auto fail = [](png_structp self, png_const_charp text) {
            static_cast<CodecFault*>(png_get_error_ptr(self))->raise(text);
        };
        const auto read = [](png_structp self, png_bytep output, std::size_t count) {
            auto& input = *static_cast<std::string_view*>(png_get_io_ptr(self));
            if (count > input.size()) png_error(self, truncated_image);
            std::memcpy(output, input.data(), count);
            input.remove_prefix(count);
        };
        const auto ignore_warning = [](png_structp, png_const_charp) {};
        png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &fault, fail, ignore_warning);
        info = png_create_info_struct(png);
        if (info == nullptr) throw std::bad_alloc();
        png_set_read_fn(png, &rest, read);
    }
    PngReader(const PngReader&) = delete;
    PngReader& operator=(const PngReader&) = delete;
    ~PngReader() { png_destroy_read_struct(&png, &info, nullptr); }

    std::string_view rest;
    CodecFault fault;
    png_structp png = nullptr;
    png_infop info = nullptr;
};

std::vector<Rgba> png_palette(png_structp png, png_infop info) {
    if (png_get_color_type(png, info) != PNG_COLOR_TYPE_PALETTE) return {};
    png_colorp colours = nullptr;
    png_bytep alphas = nullptr;
    int count = 0;
    int alpha_count = 0;
    png_get_PLTE(png, info, &colours, &count);
    png_get_tRNS(png, info, &alphas, &alpha_count, nullptr);
    std::vector<Rgba> palette(count);
    for (int i = 0; i < count; ++i) {
        palette[i] = rgba_of(colours[i].red, colours[i].green, colours[i].blue,
                             i < alpha_count ? alphas[i] : 255);
    }
    return palette;
}

}  // namespace

Pixels decode_png(std::string_view bytes, Reading reading) {
    PngReader reader(bytes);
    png_structp png = reader.png;
    png_infop info = reader.info;
    reader.fault.guard([&] {
        png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
        png_set_chunk_malloc_max(png, max_chunk_bytes);
        // Text and colour profiles are of no use here, and may unpack to any size.
        png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
        png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT,
                                    reinterpret_cast<png_const_bytep>("eXIf"), 1);
        png_read_info(png, info);
    });
    Pixels pixels{png_get_image_height(png, info), png_get_image_width(png, info)};
    check_pixel_count(pixels.height, pixels.width);
    png_uint_32 exif_bytes = 0;
    png_bytep exif = nullptr;
    if (png_get_eXIf_1(png, info, &exif_bytes, &exif) != 0) {
        pixels.orientation = exif_orientation({reinterpret_cast<char*>(exif), exif_bytes});
    }
    pixels.channels = png_get_channels(png, info);
    if (reading != Reading::picture) {
        pixels.palette = png_palette(png, info);
        pixels.white = (1U << png_get_bit_depth(png, info)) - 1;
    }
    if (reading == Reading::header) return pixels;

    int passes = 0;
    reader.fault.guard([&] {
        reading == Reading::mask ? png_set_packing(png) : png_set_expand(png);
        passes = png_set_interlace_handling(png);
        png_read_update_info(png, info);
    });
    pixels.channels = png_get_channels(png, info);
    pixels.value_bytes = png_get_bit_depth(png, info) / 8;
    const std::size_t row_bytes = png_get_rowbytes(png, info);
    pixels.bytes.resize(pixels.height * row_bytes);
    reader.fault.guard([&] {
        for (std::int64_t row = 0; row < passes * pixels.height; ++row) {
            png_read_row(png, &pixels.bytes[row % pixels.height * row_bytes], nullptr);
        }
        png_read_end(png, nullptr);
    });
    return pixels;
}

}  // namespace espalier
