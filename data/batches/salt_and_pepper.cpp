#include "data/batches/salt_and_pepper.h"

namespace espalier {

void add_salt_and_pepper(std::span<float> sample, double share,
                         const std::vector<ChannelTransform>& transforms, bool integers,
                         bool channels_last, Random random) {
    const std::size_t channels = transforms.size();
    const std::size_t pixels = sample.size() / channels;
    const double white = integers ? 255 : 1;
    for (std::size_t pixel = 0; pixel < pixels; ++pixel) {
        if (random.uniform(0, 1) >= share) continue;
        const double stored = random.below(2) == 0 ? 0 : white;
        for (std::size_t c = 0; c < channels; ++c) {
            sample[channels_last ? pixel * channels + c : c * pixels + pixel] =
                static_cast<float>(stored * transforms[c].gain + transforms[c].offset);
        }
    }
}

}  // namespace espalier
