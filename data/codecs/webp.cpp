// WebP files, through libwebp.
#include <webp/decode.h>
#include <webp/demux.h>

#include <memory>

#include "data/codecs/pixels.h"

namespace espalier {
namespace {

/// Of `WebPBitstreamFeatures::format`.
constexpr int lossless_webp = 2;

std::size_t webp_orientation(const WebPDemuxer* chunks) {
    WebPChunkIterator found;
    if (WebPDemuxGetChunk(chunks, "EXIF", 1, &found) == 0) return 1;
    std::string_view exif(reinterpret_cast<const char*>(found.chunk.bytes), found.chunk.size);
    WebPDemuxReleaseChunkIterator(&found);
    if (exif.starts_with(exif_prefix)) exif.remove_prefix(exif_prefix.size());
    return exif_orientation(exif);
}

}  // namespace

Pixels decode_webp(std::string_view bytes, Reading reading) {
    const WebPData data{reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
    const std::unique_ptr<WebPDemuxer, void (*)(WebPDemuxer*)> chunks(WebPDemux(&data),
                                                                      WebPDemuxDelete);
    WebPBitstreamFeatures features;
    if (!chunks || WebPGetFeatures(data.bytes, data.size, &features) != VP8_STATUS_OK)
        throw corrupt_image("the file is truncated, or its header is damaged");
    if (features.has_animation != 0) {
        throw InputError(
            "is an animation, and a sample is one picture\n  replace it with a file for each "
            "frame");
    }
    const bool alpha = features.has_alpha != 0;
    Pixels pixels{features.height, features.width, alpha ? 4 : 3, 1,
                  webp_orientation(chunks.get())};
    pixels.lossy = features.format != lossless_webp;
    check_pixel_count(pixels.height, pixels.width);
    if (reading == Reading::header) return pixels;

    const std::int64_t row_bytes = pixels.width * pixels.channels;
    pixels.bytes.resize(pixels.height * row_bytes);
    const auto decode = alpha ? WebPDecodeRGBAInto : WebPDecodeRGBInto;
    if (decode(data.bytes, data.size, pixels.bytes.data(), pixels.bytes.size(),
               static_cast<int>(row_bytes)) == nullptr)
        throw corrupt_image("its pixels are damaged");
    return pixels;
}

}  // namespace espalier
