#include "graph/normalization.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.h"

namespace espalier {
namespace {

constexpr const char* scale_key = "espalier.scale";
constexpr const char* channels_key = "espalier.channels";
constexpr const char* mean_key = "espalier.mean";
constexpr const char* std_key = "espalier.std";
constexpr const char* missing_mean_key = "espalier.missing_mean_file";

double for_channel(std::string_view key, const std::vector<double>& values, std::int64_t channel,
                   std::int64_t channels) {
    if (values.size() == 1) return values[0];
    if (std::ssize(values) != channels) {
        throw InputError(
            "data.{} has {} values, and the samples' channel count is {}\n"
            "  give one value, or one for each channel",
            key, values.size(), channels);
    }
    return values[channel];
}

double parse_number(std::string_view text, bool positive) {
    double value = 0;
    const char* end = text.data() + text.size();
    const auto parsed = std::from_chars(text.data(), end, value);
    if (parsed.ec != std::errc{} || parsed.ptr != end || !std::isfinite(value) ||
        (positive && value <= 0)) {
        throw InputError("'{:.40}' is not a number{}", text, positive ? " above 0" : "");
    }
    return value;
}

std::vector<double> parse_numbers(std::string_view text, bool positive) {
    std::vector<double> values;
    for (std::size_t start = 0; start <= text.size();) {
        const std::size_t end = std::min(text.find(',', start), text.size());
        values.push_back(parse_number(text.substr(start, end - start), positive));
        start = end + 1;
    }
    return values;
}

}  // namespace

std::vector<ChannelTransform> channel_transforms(const Normalization& normalization,
                                                 std::int64_t channels, bool integers) {
    const bool reversed = normalization.channels == ChannelOrder::bgr;
    if (reversed && channels != 1 && channels != 3) {
        throw InputError(
            "data.channels is bgr, and the samples have {} channels, not 3\n  remove the key",
            channels);
    }
    const double scale = integers ? normalization.scale : 1;
    std::vector<ChannelTransform> transforms;
    for (std::int64_t c = 0; c < channels; ++c) {
        const double mean = for_channel("mean", normalization.mean, c, channels);
        const double spread = for_channel("std", normalization.std, c, channels);
        transforms.push_back({reversed ? channels - 1 - c : c, scale / spread, -mean / spread});
    }
    return transforms;
}

std::map<std::string, std::string> normalization_metadata(const Normalization& normalization) {
    return {{scale_key, fmt::format("{}", normalization.scale)},
            {channels_key, std::string(channel_order_names.of(normalization.channels))},
            {mean_key, fmt::format("{}", fmt::join(normalization.mean, ","))},
            {std_key, fmt::format("{}", fmt::join(normalization.std, ","))}};
}

std::optional<Normalization> normalization_from_metadata(
    const std::map<std::string, std::string>& metadata, const Normalization& unrecorded) {
    Normalization result = unrecorded;
    bool recorded = false;
    const auto read = [&](const char* key, auto& field, auto parse) {
        const auto entry = metadata.find(key);
        if (entry == metadata.end()) return;
        field = at_place(fmt::format("metadata {}", key), [&] { return parse(entry->second); });
        recorded = true;
    };
    using Text = std::string_view;
    read(scale_key, result.scale, [](Text text) { return parse_number(text, true); });
    read(channels_key, result.channels, [](Text text) { return channel_order_names.parse(text); });
    read(mean_key, result.mean, [](Text text) { return parse_numbers(text, false); });
    read(std_key, result.std, [](Text text) { return parse_numbers(text, true); });
    return recorded ? std::optional(result) : std::nullopt;
}

void refuse_unknown_mean(const std::map<std::string, std::string>& metadata) {
    if (metadata.contains(mean_key) || !metadata.contains(missing_mean_key)) return;
    throw InputError(
        "the model's mean is unknown, since its mean_file {} was not there\n"
        "  put that file beside the .prototxt, or in a config set data.mean for each channel",
        metadata.at(missing_mean_key));
}

}  // namespace espalier
