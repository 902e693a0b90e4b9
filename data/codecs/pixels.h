// What the libraries make of a file, before it is turned upright and split into planes.
#pragma once

#include <csetjmp>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "data/colour.h"

namespace espalier {

/// `mask` must keep a palette's indices, and not stretch 1, 2 or 4 bits to a byte's range.
enum class Reading { header, picture, mask };

struct Pixels {
    std::int64_t height = 0;
    std::int64_t width = 0;
    /// Grey, grey and alpha, colour, or colour and alpha: 1 to 4.
    std::int64_t channels = 0;
    /// 1, or 2 with the high byte first.
    std::int64_t value_bytes = 1;
    /// As EXIF numbers them, from 1 to 8.
    std::size_t orientation = 1;
    /// The value of full brightness, where that is not the greatest that `value_bytes` hold.
    std::uint32_t white = 0;
    /// Where the one channel holds indices, their colours.
    std::vector<Rgba> palette;
    /// Its compression changes values.
    bool lossy = false;
    /// Rows of interleaved channels; empty for `Reading::header`.
    std::vector<std::uint8_t> bytes;
};

/// All throw InputError. The first tells the format by the content.
Pixels decode_pixels(std::string_view bytes, Reading reading);
Pixels decode_png(std::string_view bytes, Reading reading);
Pixels decode_jpeg(std::string_view bytes, Reading reading);
Pixels decode_bmp(std::string_view bytes, Reading reading);
Pixels decode_tiff(std::string_view bytes, Reading reading);
Pixels decode_webp(std::string_view bytes, Reading reading);

/// Whether only decoding tells if the file is whole. Cameras append data of their own, so a file
/// with another ending than its format's may be.
bool may_be_cut(std::string_view bytes);

/// `exif` runs from its TIFF header on. Without a sound tag, the answer is 1: upright.
std::size_t exif_orientation(std::string_view exif);

/// What comes before that header in a JPEG file, and in some WebP files.
inline constexpr std::string_view exif_prefix{"Exif\0\0", 6};

InputError corrupt_image(std::string_view reason);

/// Throws InputError for more than `max_image_pixels`.
void check_pixel_count(std::int64_t height, std::int64_t width);

/// libpng and libjpeg report a fault to a function that must not return, and are C, through which
/// nothing may be thrown.
struct CodecFault {
    std::jmp_buf landing;
    std::string reason;

    /// Runs `calls`, which must hold nothing with a destructor. Throws InputError if they `raise`.
    template <class Calls>
    void guard(Calls calls) {
        if (setjmp(landing) != 0) throw corrupt_image(reason);
        calls();
    }

    [[noreturn]] void raise(const char* text) {
        reason = text;
        std::longjmp(landing, 1);
    }
};

inline constexpr const char* truncated_image = "the file is truncated";

}  // namespace espalier
