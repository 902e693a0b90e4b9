// What libpng and libjpeg make of a file, before it is turned upright and split into planes.
#pragma once

#include <csetjmp>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace espalier {

/// `mask` keeps a palette's indices, and does not stretch 1, 2 or 4 bits to a byte's range.
enum class Reading { header, picture, mask };

struct Pixels {
    std::int64_t height = 0;
    std::int64_t width = 0;
    /// Grey, grey and alpha, colour, or colour and alpha: 1 to 4.
    std::int64_t channels = 0;
    /// 1, or 2 with the high byte first.
    std::int64_t value_bytes = 1;
    /// From its TIFF header on; empty if there is none.
    std::string exif;
    /// Rows of interleaved channels; empty for `Reading::header`.
    std::vector<std::uint8_t> bytes;
};

/// Both throw InputError.
Pixels decode_png(std::string_view bytes, Reading reading);
Pixels decode_jpeg(std::string_view bytes, Reading reading);

/// Throws InputError for more than `max_image_pixels`.
void check_pixel_count(std::int64_t height, std::int64_t width);

/// Both libraries report a fault to a function that must not return, and are C, through which
/// nothing may be thrown.
struct CodecFault {
    std::jmp_buf landing;
    std::string reason;

    /// Runs `calls`, which must hold nothing with a destructor. Throws InputError if they `raise`.
    template <class Calls>
    void guard(Calls calls) {
        if (setjmp(landing) != 0) report();
        calls();
    }

    [[noreturn]] void raise(const char* text) {
        reason = text;
        std::longjmp(landing, 1);
    }

    [[noreturn]] void report() const;
};

inline constexpr const char* truncated_image = "the file is truncated";

}  // namespace espalier
