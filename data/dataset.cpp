#include "data/dataset.h"

#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/error.h"
#include "base/hash.h"

namespace espalier {
namespace {

/// Grey, colour or colour with alpha, behind two axes that are too long to be any of those.
bool looks_channels_last(const Shape& sample) {
    constexpr std::int64_t most_colours = 4;
    return sample.size() == 3 && sample[0] > most_colours && sample[1] > most_colours &&
           sample[2] <= most_colours && sample[2] != 2;
}

Shape shape_of_one_sample(const Shape& stored, TwoAxes two_axes) {
    if (stored.size() < 2) {
        throw InputError(
            "its shape is {}, and samples need an axis that counts them and at least one more\n"
            "  check that the files of samples and labels are not swapped",
            format_shape(stored));
    }
    Shape sample(stored.begin() + 1, stored.end());
    if (looks_channels_last(sample)) {
        throw InputError(
            "its shape {} looks like samples x height x width x channels\n"
            "  channels come before height and width: save x.transpose(0, 3, 1, 2)",
            format_shape(stored));
    }
    if (sample.size() == 2 && two_axes == TwoAxes::height_and_width)
        sample.insert(sample.begin(), 1);
    element_count(sample);
    return sample;
}

void check_finite(const std::vector<float>& values, std::int64_t sample_size) {
    const auto bad = std::ranges::find_if(values, [](float x) { return !std::isfinite(x); });
    if (bad == values.end()) return;
    throw InputError("sample {} holds {}\n  remove or mend the samples that are not finite",
                     (bad - values.begin()) / sample_size,
                     std::isnan(*bad) ? "NaN" : "infinity, or a value too large for float32");
}

std::vector<std::int32_t> class_numbers(const Array& labels, const Array& samples) {
    const Shape& shape = labels.shape;
    if (shape.empty() || plane_size(shape) != 1 || (shape.size() > 1 && shape[1] != 1)) {
        throw InputError(
            "its shape is {}, and labels are one class number a sample\n"
            "  for one-hot labels, save y.argmax(1)",
            format_shape(shape));
    }
    if (shape[0] != samples.shape[0]) {
        throw InputError("has {} labels, and {} has {} samples\n  use two files of the same split",
                         shape[0], samples.source, samples.shape[0]);
    }
    std::vector<std::int32_t> numbers;
    for (const double label : to_doubles(labels)) {
        if (label < 0 || label > std::numeric_limits<std::int32_t>::max() ||
            label != std::floor(label)) {
            throw InputError("sample {} has the label {}\n  number the classes 0, 1, 2...",
                             numbers.size(), label);
        }
        numbers.push_back(static_cast<std::int32_t>(label));
    }
    return numbers;
}

template <class Stored>
void normalize(const Stored* sample, const std::vector<ChannelTransform>& transforms,
               std::int64_t plane, float* input) {
    for (const ChannelTransform& transform : transforms) {
        const Stored* stored = sample + transform.source * plane;
        for (std::int64_t i = 0; i < plane; ++i) {
            *input++ = static_cast<float>(stored[i] * transform.gain + transform.offset);
        }
    }
}

/// zlib's CRC, because it is several times as fast as `hash_bytes`.
template <class Values>
unsigned long checksum(const Values& values) {
    return crc32_z(0, reinterpret_cast<const Bytef*>(values.data()),
                   values.size() * sizeof(values[0]));
}

}  // namespace

Dataset::Dataset(Array samples, const Array& labels, const Normalization& normalization,
                 TwoAxes two_axes)
    : samples_source_(samples.source), labels_source_(labels.source) {
    at_place(samples_source_, [&] {
        const ElementKind kind = samples.type.kind;
        sample_shape_ = shape_of_one_sample(samples.shape, two_axes);
        transforms_ = channel_transforms(
            normalization, sample_shape_[0],
            kind == ElementKind::unsigned_integer || kind == ElementKind::signed_integer);
        if (samples.type == ElementType{ElementKind::unsigned_integer, 1}) {
            bytes_ = std::move(samples.bytes);
        } else {
            floats_ = to_floats(samples);
            check_finite(floats_, element_count(sample_shape_));
        }
    });
    labels_ = at_place(labels_source_, [&] { return class_numbers(labels, samples); });
}

void Dataset::fill(std::span<const std::int64_t> indices, Batch& batch) const {
    const std::int64_t sample_size = element_count(sample_shape_);
    const std::int64_t plane = sample_size / sample_shape_[0];
    Tensor& inputs = batch.inputs;
    inputs.shape = sample_shape_;
    inputs.shape.insert(inputs.shape.begin(), std::ssize(indices));
    inputs.values.resize(element_count(inputs.shape));
    batch.labels.clear();

    const auto* bytes = reinterpret_cast<const std::uint8_t*>(bytes_.data());
    float* input = inputs.values.data();
    for (const std::int64_t index : indices) {
        batch.labels.push_back(labels_.at(index));
        if (floats_.empty()) {
            normalize(bytes + index * sample_size, transforms_, plane, input);
        } else {
            normalize(floats_.data() + index * sample_size, transforms_, plane, input);
        }
        input += sample_size;
    }
}

std::uint64_t Dataset::fingerprint() const {
    return hash_bytes(fmt::format("{} {} {} {} {}", size(), format_shape(sample_shape_),
                                  checksum(bytes_), checksum(floats_), checksum(labels_)));
}

void Dataset::check_labels(std::int64_t classes) const {
    const auto bad = std::ranges::find_if(labels_, [&](auto label) { return label >= classes; });
    if (bad == labels_.end()) return;
    const auto [least, most] = std::ranges::minmax(labels_);
    throw InputError(
        "{}: sample {} has the label {}, and the model has {} classes, 0 to {}\n"
        "  the labels go from {} to {}: {}give the model {} outputs",
        labels_source_, bad - labels_.begin(), *bad, classes, classes - 1, least, most,
        least == 1 && most == classes ? "subtract 1 from them, or " : "", std::int64_t{most} + 1);
}

void Dataset::check_fits(const Shape& input) const {
    const Shape wanted(input.begin() + (input.empty() ? 0 : 1), input.end());
    const auto fits = [](auto size, auto fixed) { return fixed == free_size || size == fixed; };
    if (std::ranges::equal(sample_shape_, wanted, fits)) return;
    throw InputError(
        "{}: its samples are {}, and the model takes {}\n"
        "  set model.input to the samples' shape, or use data of the model's",
        samples_source_, format_shape(sample_shape_), format_shape(wanted));
}

std::vector<std::int64_t> epoch_order(std::int64_t size, Random random) {
    std::vector<std::int64_t> order(size);
    std::iota(order.begin(), order.end(), 0);
    random.shuffle(order);
    return order;
}

}  // namespace espalier
