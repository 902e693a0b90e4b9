// JPEG files, through libjpeg-turbo.
#include <array>
#include <cstdio>

// It needs <cstdio> first.
#include <jpeglib.h>

// Its list of messages depends on what <jpeglib.h> defines.
#include <jerror.h>

#include "data/codecs/pixels.h"

namespace espalier {
namespace {

/// A progressive file has about ten. Each is a pass over the image, and takes only a few bytes.
constexpr int max_scans = 256;

constexpr int exif_marker = JPEG_APP0 + 1;

[[noreturn]] void fail(j_common_ptr self) {
    std::array<char, JMSG_LENGTH_MAX> text{};
    self->err->format_message(self, text.data());
    static_cast<CodecFault*>(self->client_data)
        ->raise(self->err->msg_code == JWRN_JPEG_EOF ? truncated_image : text.data());
}

/// libjpeg only warns of missing or damaged pixels, and paints them grey. Its other warnings are
/// about quirks of real cameras and editors.
void fail_if_pixels_are_lost(j_common_ptr self, int /*level*/) {
    for (const int code : {JWRN_JPEG_EOF, JWRN_HIT_MARKER, JWRN_HUFF_BAD_CODE, JWRN_ARITH_BAD_CODE,
                           JWRN_MUST_RESYNC, JWRN_BOGUS_PROGRESSION}) {
        if (self->err->msg_code == code) fail(self);
    }
}

void limit_scans(j_common_ptr self) {
    if (reinterpret_cast<j_decompress_ptr>(self)->input_scan_number > max_scans) {
        static_cast<CodecFault*>(self->client_data)->raise("it has too many progressive scans");
    }
}

struct JpegReader {
    JpegReader() {
        jpeg.err = jpeg_std_error(&errors);
        errors.error_exit = fail;
        errors.emit_message = fail_if_pixels_are_lost;
        jpeg.client_data = &fault;
        fault.guard([&] { jpeg_create_decompress(&jpeg); });
        jpeg.progress = &progress;
    }
    JpegReader(const JpegReader&) = delete;
    JpegReader& operator=(const JpegReader&) = delete;
    ~JpegReader() { jpeg_destroy_decompress(&jpeg); }

    CodecFault fault;
    jpeg_error_mgr errors{};
    jpeg_progress_mgr progress{limit_scans};
    jpeg_decompress_struct jpeg{};
};

std::string find_exif(jpeg_saved_marker_ptr marker) {
    for (; marker != nullptr; marker = marker->next) {
        const std::string_view data(reinterpret_cast<char*>(marker->data), marker->data_length);
        if (data.starts_with(exif_prefix)) return std::string(data.substr(exif_prefix.size()));
    }
    return {};
}

/// Files hold inks inverted, as Adobe's programs write them: 255 is no ink.
void inks_to_colour(Pixels& pixels) {
    std::vector<std::uint8_t>& bytes = pixels.bytes;
    const std::int64_t count = pixels.height * pixels.width;
    for (std::int64_t i = 0; i < count; ++i) {
        const int white = bytes[4 * i + 3];
        for (int c = 0; c < 3; ++c) bytes[3 * i + c] = (bytes[4 * i + c] * white + 127) / 255;
    }
    bytes.resize(3 * count);
    pixels.channels = 3;
}

}  // namespace

Pixels decode_jpeg(std::string_view bytes, Reading reading) {
    JpegReader reader;
    jpeg_decompress_struct& jpeg = reader.jpeg;
    reader.fault.guard([&] {
        jpeg_mem_src(&jpeg, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
        jpeg_save_markers(&jpeg, exif_marker, 0xffff);
        jpeg_read_header(&jpeg, TRUE);
        if (jpeg.out_color_space == JCS_UNKNOWN) reader.fault.raise("it is not grey, RGB or CMYK");
    });
    Pixels pixels{jpeg.image_height, jpeg.image_width, jpeg.num_components, 1,
                  exif_orientation(find_exif(jpeg.marker_list))};
    pixels.lossy = true;
    check_pixel_count(pixels.height, pixels.width);
    if (reading == Reading::header) return pixels;

    const std::int64_t row_bytes = pixels.width * pixels.channels;
    pixels.bytes.resize(pixels.height * row_bytes);
    reader.fault.guard([&] {
        jpeg_start_decompress(&jpeg);
        while (jpeg.output_scanline < jpeg.output_height) {
            JSAMPROW row = &pixels.bytes[jpeg.output_scanline * row_bytes];
            jpeg_read_scanlines(&jpeg, &row, 1);
        }
    });
    if (jpeg.out_color_space == JCS_CMYK) inks_to_colour(pixels);
    return pixels;
}

}  // namespace espalier
