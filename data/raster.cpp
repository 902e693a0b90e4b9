#include "data/raster.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "data/layout.h"

namespace espalier {
namespace {

/// The elements between neighbours on `axis`.
std::int64_t stride_of(const Shape& shape, std::size_t axis) {
    return std::accumulate(shape.begin() + axis + 1, shape.end(), std::int64_t{1},
                           std::multiplies());
}

/// An output is the weighted sum of a run of inputs.
struct Taps {
    std::int64_t first = 0;
    std::vector<float> weights;
};

Taps triangle_taps(std::int64_t output, std::int64_t inputs, std::int64_t outputs) {
    const double scale = static_cast<double>(inputs) / static_cast<double>(outputs);
    const double reach = std::max(scale, 1.0);
    const double centre = (static_cast<double>(output) + 0.5) * scale;
    Taps taps{std::max<std::int64_t>(std::llround(centre - reach), 0)};
    const std::int64_t end = std::min<std::int64_t>(std::llround(centre + reach), inputs);
    for (std::int64_t i = taps.first; i < end; ++i) {
        taps.weights.push_back(1 - std::abs(static_cast<double>(i) + 0.5 - centre) / reach);
    }
    const double sum = std::accumulate(taps.weights.begin(), taps.weights.end(), 0.0);
    for (float& weight : taps.weights) weight /= sum;
    return taps;
}

/// Along the middle axis of `values`, seen as blocks x `inputs` x `stride`.
template <class Value>
std::vector<float> blend(const std::vector<Value>& values, std::int64_t inputs, std::int64_t stride,
                         std::int64_t outputs) {
    std::vector<Taps> all_taps(outputs);
    for (std::int64_t i = 0; i < outputs; ++i) all_taps[i] = triangle_taps(i, inputs, outputs);
    std::vector<float> result(values.size() / inputs * outputs);
    float* output = result.data();
    for (std::size_t block = 0; block < values.size(); block += inputs * stride) {
        for (const Taps& taps : all_taps) {
            const Value* input = &values[block + taps.first * stride];
            if (stride == 1) {
                *output = std::inner_product(taps.weights.begin(), taps.weights.end(), input, 0.0F);
            } else {
                for (const float weight : taps.weights) {
                    for (std::int64_t i = 0; i < stride; ++i) output[i] += weight * input[i];
                    input += stride;
                }
            }
            output += stride;
        }
    }
    return result;
}

/// The same, taking the input under each output's centre.
template <class Value>
std::vector<Value> pick(const std::vector<Value>& values, std::int64_t inputs, std::int64_t stride,
                        std::int64_t outputs) {
    std::vector<Value> result(values.size() / inputs * outputs);
    Value* output = result.data();
    for (std::size_t block = 0; block < values.size(); block += inputs * stride) {
        for (std::int64_t i = 0; i < outputs; ++i) {
            const std::int64_t nearest = (2 * i + 1) * inputs / (2 * outputs);
            output = std::copy_n(&values[block + nearest * stride], stride, output);
        }
    }
    return result;
}

/// Copies the box's part of one channel from `axis` on, and returns the end of the output.
template <class Value>
Value* copy_window(const Value* input, const Shape& shape, const Box& box, std::size_t axis,
                   Value* output) {
    const std::int64_t stride = stride_of(shape, axis + 1);
    const std::int64_t count = box.size[axis];
    input += box.origin[axis] * stride;
    if (axis + 1 == box.size.size()) {
        return box.mirrored ? std::reverse_copy(input, input + count, output)
                            : std::copy_n(input, count, output);
    }
    for (std::int64_t i = 0; i < count; ++i) {
        output = copy_window(input + i * stride, shape, box, axis + 1, output);
    }
    return output;
}

/// A raster of `shape`, with the values that `make` returns for those of `source`.
template <class Make>
Raster derive(const Raster& source, const Shape& shape, Make make) {
    return std::visit(
        [&](const auto& values) {
            return Raster{shape, make(values)};
        },
        source.values);
}

}  // namespace

Raster to_channels_first(const Raster& stored) {
    return derive(stored, to_channels_first(stored.shape), [&](const auto& values) {
        const std::int64_t channels = stored.shape.back();
        const std::int64_t plane = std::ssize(values) / channels;
        auto planar = values;
        for (std::int64_t c = 0; c < channels; ++c) {
            for (std::int64_t i = 0; i < plane; ++i) {
                planar[c * plane + i] = values[i * channels + c];
            }
        }
        return planar;
    });
}

Raster resize(Raster raster, const Shape& size, Filter filter) {
    // Axes shrink before any grows, so no step is larger than both the input and the output.
    for (const bool shrinking : {true, false}) {
        for (std::size_t axis = 1; axis < raster.shape.size(); ++axis) {
            const std::int64_t inputs = raster.shape[axis];
            const std::int64_t outputs = size[axis - 1];
            if (outputs == inputs || (outputs < inputs) != shrinking) continue;
            const std::int64_t stride = stride_of(raster.shape, axis);
            Shape shape = raster.shape;
            shape[axis] = outputs;
            raster = derive(raster, shape, [&](const auto& values) -> decltype(Raster::values) {
                if (filter == Filter::nearest) return pick(values, inputs, stride, outputs);
                return blend(values, inputs, stride, outputs);
            });
        }
    }
    return raster;
}

Raster cut(const Raster& raster, const Box& box) {
    const Shape shape = with_first(raster.shape[0], box.size);
    return derive(raster, shape, [&](const auto& values) {
        std::remove_cvref_t<decltype(values)> part(element_count(shape));
        auto* output = part.data();
        for (std::size_t at = 0; at < values.size(); at += stride_of(raster.shape, 0)) {
            output = copy_window(&values[at], raster.shape, box, 0, output);
        }
        return part;
    });
}

Raster pad(const Raster& picture, const Shape& origin, const Shape& size, std::uint8_t grey) {
    const Shape shape = with_first(picture.shape[0], size);
    const std::int64_t height = picture.shape[1];
    const std::int64_t width = picture.shape[2];
    return derive(picture, shape, [&](const auto& values) {
        std::remove_cvref_t<decltype(values)> padded(element_count(shape), grey);
        if (shape[0] == 4) std::fill(padded.begin() + 3 * stride_of(shape, 0), padded.end(), 255);
        for (std::int64_t c = 0; c < shape[0]; ++c) {
            for (std::int64_t y = 0; y < height; ++y) {
                std::copy_n(&values[(c * height + y) * width], width,
                            &padded[(c * size[0] + origin[0] + y) * size[1] + origin[1]]);
            }
        }
        return padded;
    });
}

void normalize(const Raster& raster, const std::vector<ChannelTransform>& transforms,
               bool channels_last, float* output) {
    const std::int64_t channels = raster.shape[0];
    const std::int64_t plane = stride_of(raster.shape, 0);
    const auto write = [&](const auto& values) {
        for (std::int64_t c = 0; c < channels; ++c) {
            const ChannelTransform transform = transforms[c];
            const auto* input = &values[transform.source * plane];
            const auto value = [&](std::int64_t i) {
                return static_cast<float>(input[i] * transform.gain + transform.offset);
            };
            if (channels_last) {
                for (std::int64_t i = 0; i < plane; ++i) output[i * channels + c] = value(i);
            } else {
                for (std::int64_t i = 0; i < plane; ++i) output[c * plane + i] = value(i);
            }
        }
    };
    std::visit(write, raster.values);
}

Raster denormalize(const float* input, const Shape& shape,
                   const std::vector<ChannelTransform>& transforms, bool channels_last) {
    const std::int64_t channels = shape[0];
    const std::int64_t plane = stride_of(shape, 0);
    std::vector<float> values(channels * plane);
    for (std::int64_t c = 0; c < channels; ++c) {
        const ChannelTransform transform = transforms[c];
        for (std::int64_t i = 0; i < plane; ++i) {
            const float value = input[channels_last ? i * channels + c : c * plane + i];
            values[transform.source * plane + i] =
                static_cast<float>((value - transform.offset) / transform.gain);
        }
    }
    return {shape, std::move(values)};
}

}  // namespace espalier
