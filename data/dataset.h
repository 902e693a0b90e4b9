// Labelled samples in memory, and batches of them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/random.h"
#include "data/array.h"
#include "data/settings.h"

namespace espalier {

struct Batch {
    /// Batch, channels, then the spatial axes; normalised.
    Tensor inputs;
    std::vector<std::int32_t> labels;
};

/// What a sample that is stored with two axes is. Only the model can tell.
enum class TwoAxes { height_and_width, channels_and_length };

/// At least one sample, all finite and of one shape, each with a label of 0 or more. A data format
/// is a way to get the two arrays.
class Dataset {
public:
    /// The first axis of both arrays counts samples. Throws InputError.
    Dataset(Array samples, const Array& labels, const Normalization& normalization = {},
            TwoAxes two_axes = TwoAxes::height_and_width);

    std::int64_t size() const { return std::ssize(labels_); }

    /// Channels first, with no batch axis. Samples stored as height x width get one channel.
    const Shape& sample_shape() const { return sample_shape_; }

    const std::vector<std::int32_t>& labels() const { return labels_; }

    /// Puts the samples at `indices`, each in [0, size), into `batch`, reusing its memory.
    void fill(std::span<const std::int64_t> indices, Batch& batch) const;

    /// A checksum of the shape and of every sample and label, before normalisation.
    std::uint64_t fingerprint() const;

    /// Throws InputError, naming the file and the sample, if a label is not below `classes`.
    void check_labels(std::int64_t classes) const;

    /// Throws InputError unless the samples fit `input`, which has a batch axis and may have free
    /// sizes.
    void check_fits(const Shape& input) const;

private:
    std::string samples_source_;
    std::string labels_source_;
    Shape sample_shape_;
    /// Unsigned bytes stay in `bytes_`, and any other type goes to `floats_`.
    std::string bytes_;
    std::vector<float> floats_;
    std::vector<std::int32_t> labels_;
    std::vector<ChannelTransform> transforms_;
};

enum class Split { train, test };

/// Reads only the files of that split. Throws InputError.
Dataset load_dataset(const DataSettings& settings, Split split,
                     TwoAxes two_axes = TwoAxes::height_and_width);

/// 0 to size - 1, shuffled.
std::vector<std::int64_t> epoch_order(std::int64_t size, Random random);

}  // namespace espalier
