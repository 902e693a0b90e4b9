// How stored values become a model's input, and how a model records that.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/names.h"

namespace espalier {

/// The order that the model wants. Stored colour samples are taken to be red, green, blue.
enum class ChannelOrder { rgb, bgr };
inline constexpr Names<ChannelOrder, 2> channel_order_names{{"rgb", "bgr"}};

/// By ITU-R BT.601, rounded as Pillow rounds it.
constexpr std::uint32_t grey_of(std::uint32_t red, std::uint32_t green, std::uint32_t blue) {
    return (red * 19595 + green * 38470 + blue * 7471 + 0x8000) >> 16;
}

/// input[c] = (stored[c] * scale - mean[c]) / std[c], with c in the model's order. Only integers
/// are scaled. `mean` and `std` hold one value for all channels, or one for each.
struct Normalization {
    double scale = 1.0 / 255;
    ChannelOrder channels = ChannelOrder::rgb;
    std::vector<double> mean{0.0};
    std::vector<double> std{1.0};

    bool operator==(const Normalization&) const = default;
};

/// One channel of the model's input is `gain` times stored channel `source`, plus `offset`.
struct ChannelTransform {
    std::int64_t source = 0;
    double gain = 1;
    double offset = 0;
};

/// One transform a channel. Throws InputError if `normalization` is for another channel count.
std::vector<ChannelTransform> channel_transforms(const Normalization& normalization,
                                                 std::int64_t channels, bool integers);

/// Entries for `Graph::metadata`: espalier.scale, espalier.channels, espalier.mean, espalier.std.
std::map<std::string, std::string> normalization_metadata(const Normalization& normalization);

/// The inverse, exactly; nothing if `metadata` has none of those keys. One that it lacks keeps its
/// value in `unrecorded`. Throws InputError.
std::optional<Normalization> normalization_from_metadata(
    const std::map<std::string, std::string>& metadata, const Normalization& unrecorded = {});

/// For pixels that are about to be normalised with no mean given. Throws InputError if the model
/// needs one that it does not record, because its Caffe `mean_file` was not there.
void refuse_unknown_mean(const std::map<std::string, std::string>& metadata);

}  // namespace espalier
