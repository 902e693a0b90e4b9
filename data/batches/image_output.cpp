#include "data/batches/image_output.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "data/codecs/image.h"
#include "data/layout.h"

namespace espalier {

OutputPicture output_as_png(const Tensor& output, const Normalization& normalization) {
    const InputLayout layout =
        output.shape.size() == 4 ? layout_of(output.shape) : InputLayout{{0}};
    const std::int64_t channels = layout.sample[0];
    if ((channels != 1 && channels != 3 && channels != 4) || output.shape[0] != 1) {
        throw InputError(
            "the output is {}, and a PNG holds one picture of 1, 3 or 4 channels\n"
            "  write an .npy file",
            format_shape(output.shape));
    }
    const std::vector<ChannelTransform> transforms =
        channel_transforms(normalization, channels, true);
    const std::int64_t pixels = std::ssize(output.values) / channels;
    std::string bytes(output.values.size(), '\0');
    std::int64_t clipped = 0;
    for (std::int64_t c = 0; c < channels; ++c) {
        const ChannelTransform& transform = transforms[c];
        for (std::int64_t pixel = 0; pixel < pixels; ++pixel) {
            const float value =
                output.values[layout.channels_last ? pixel * channels + c : c * pixels + pixel];
            const double level = std::round((value - transform.offset) / transform.gain);
            const double stored = level > 0 ? std::min(level, 255.0) : 0;
            if (stored != level) ++clipped;
            bytes[pixel * channels + transform.source] =
                static_cast<char>(static_cast<int>(stored));
        }
    }
    return {encode_png(bytes, layout.sample[2], channels), clipped};
}

}  // namespace espalier
