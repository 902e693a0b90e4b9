#include "runtime/frames.h"

#include <array>
#include <functional>

#include "base/error.h"
#include "engine/integers/bytes.h"

namespace espalier {
namespace {

Normalization recorded_in(const std::map<std::string, std::string>& metadata) {
    refuse_unknown_mean(metadata);
    if (const std::optional<Normalization> found = normalization_from_metadata(metadata))
        return *found;
    throw InputError(
        "the model does not record how to normalise a picture\n"
        "  pack the model.onnx of an `espalier run` on pictures, or fill the floats yourself");
}

/// Whether the input has its channels first. Throws unless it is one picture of the frame's size.
bool is_planar_for(const Frame& frame, const Shape& shape) {
    const auto height = static_cast<std::int64_t>(frame.height);
    const auto width = static_cast<std::int64_t>(frame.width);
    const auto is_colours = [](std::int64_t count) { return count == 1 || count == 3; };
    const bool is_one = shape.size() == 4 && shape[0] == 1;
    if (shape.size() == 4 && !is_one) {
        throw InputError(
            "a frame is one picture, and the input is a batch of {}\n"
            "  make that 1 with espalier_set_shape",
            shape[0]);
    }
    const bool planar = is_one && is_colours(shape[1]) && shape[2] == height && shape[3] == width;
    if (!planar && !(is_one && shape[1] == height && shape[2] == width && is_colours(shape[3]))) {
        throw InputError(
            "the frame is {} wide and {} high, and the input's shape is {}\n"
            "  resize the frame, or make the input one such picture with espalier_set_shape",
            frame.width, frame.height, format_shape(shape));
    }
    return planar;
}

/// Where a channel's first value goes, and how far apart its pixels are.
struct Spacing {
    std::int64_t channel, pixel;
};

/// `convert` makes what is stored of a normalised value.
template <class Value>
void fill_from(const Frame& frame, const Normalization& normalization, std::int64_t channels,
               const auto& convert, Value* first, Spacing steps) {
    const auto height = static_cast<std::int64_t>(frame.height);
    const auto width = static_cast<std::int64_t>(frame.width);
    const std::vector transforms = channel_transforms(normalization, channels, true);
    const std::int64_t bytes = frame.format == Frame::grey ? 1 : 3;
    if (frame.row_stride < frame.width * bytes || frame.row_stride > PTRDIFF_MAX)
        throw InputError("the frame's row_stride is {}, and a row has {} bytes", frame.row_stride,
                         width * bytes);

    std::array<std::array<Value, 256>, 3> values{};
    for (std::int64_t channel = 0; channel < channels; ++channel) {
        for (int byte = 0; byte < 256; ++byte)
            values[channel][byte] = convert(
                static_cast<float>(byte * transforms[channel].gain + transforms[channel].offset));
    }
    const auto place_of = [&](std::int64_t colour) {
        return frame.format == Frame::bgr ? 2 - colour : colour;
    };
    for (std::int64_t y = 0; y < height; ++y) {
        for (std::int64_t channel = 0; channel < channels; ++channel) {
            const std::array<Value, 256>& value_of = values[channel];
            const std::uint8_t* from = frame.pixels + y * frame.row_stride;
            Value* to = first + y * width * steps.pixel + channel * steps.channel;
            if (channels == 1 && bytes == 3) {
                for (std::int64_t x = 0; x < width; ++x, from += 3)
                    to[x * steps.pixel] =
                        value_of[grey_of(from[place_of(0)], from[1], from[place_of(2)])];
                continue;
            }
            if (bytes == 3) from += place_of(transforms[channel].source);
            for (std::int64_t x = 0; x < width; ++x)
                to[x * steps.pixel] = value_of[from[x * bytes]];
        }
    }
}

}  // namespace

void load_frame(const Frame& frame, const std::map<std::string, std::string>& metadata,
                Tensor& input) {
    const Shape& shape = input.shape;
    const bool planar = is_planar_for(frame, shape);
    fill_from(frame, recorded_in(metadata), shape[planar ? 1 : 3], std::identity{},
              input.values.data(), planar ? Spacing{plane_size(shape), 1} : Spacing{1, shape[3]});
}

bool load_frame(const Frame& frame, const std::map<std::string, std::string>& metadata,
                const Shape& shape, const ByteGrid& grid, std::vector<std::int8_t>& bytes) {
    if (!is_planar_for(frame, shape)) return false;
    bytes.resize(channels_a_word * plane_size(shape));
    const auto to_byte = [&](float value) { return static_cast<std::int8_t>(grid.byte_of(value)); };
    fill_from(frame, recorded_in(metadata), shape[1], to_byte, bytes.data(), {1, channels_a_word});
    return true;
}

}  // namespace espalier
