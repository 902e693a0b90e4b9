// One split of a data set, and batches of it as a model takes them.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/random.h"
#include "data/array.h"
#include "data/boxes.h"
#include "data/raster.h"
#include "data/request.h"
#include "data/settings.h"

namespace espalier {

struct Batch {
    /// One for each of the model's inputs, batch first; normalised.
    std::vector<Tensor> inputs;
    /// For `classes`, one a sample; for `masks`, batch x the spatial axes.
    std::vector<std::int32_t> labels;
    /// For `values`; batch first.
    Tensor targets;
    /// For `boxes`, one list a sample, in the pixels of the first input.
    std::vector<ObjectBoxes> boxes;
    /// If the samples are letterboxed, the part of the first input that each picture covers.
    std::vector<Rectangle> frames;
};

struct Samples;

/// At least one sample. Copies share their storage, and `fill` may run on any thread.
class Dataset {
public:
    /// Samples in memory, all finite. The first axis of each array counts them. Throws InputError.
    Dataset(Array samples, const std::optional<Array>& targets, const DataSettings& settings = {},
            const DataRequest& request = {});

    /// Samples as a format's reader has found them. Throws InputError.
    Dataset(const Samples& samples, const DataSettings& settings, const DataRequest& request);

    std::int64_t size() const;
    TargetKind target_kind() const;

    /// Of pictures that lie beside the data, and are not used.
    const std::vector<std::string>& warnings() const;

    /// The shapes of `Batch::inputs` for that many samples.
    std::vector<Shape> input_shapes(std::int64_t batch) const;

    /// The shape of `Batch::labels` or `Batch::targets` for that many samples.
    Shape target_shape(std::int64_t batch) const;

    /// Puts the samples at `indices`, each in [0, size), into `batch`, reusing its memory. With
    /// `augmentation`, crops, flips and noise are drawn from it alone. Throws InputError, naming
    /// the file, for an image that is corrupt or a label that is past `limit_labels`.
    void fill(std::span<const std::int64_t> indices, Batch& batch,
              std::optional<Random> augmentation = std::nullopt) const;

    /// Reads only `count` of those samples, from place `first` on. Each is as it would be among
    /// all.
    void fill_part(std::span<const std::int64_t> indices, std::size_t first, std::size_t count,
                   Batch& batch, std::optional<Random> augmentation) const;

    /// What to call a sample: its file's path, or its array and row.
    std::string place(std::int64_t index) const;

    /// What the data calls the model's classes, where it names them.
    const std::map<std::int64_t, std::string>& class_names() const;

    /// Sample `row` of `batch`, whose shape is like the first input's, with the normalisation
    /// undone: floats, channels first, in the stored order and range.
    Raster restored(const Tensor& batch, std::int64_t row) const;

    /// At most `count` of the samples, and always the same ones.
    Dataset drawn(std::int64_t count) const;

    /// A checksum of what is stored, before normalisation.
    std::uint64_t fingerprint() const;

    /// Labels must be below `classes` from now on. Throws InputError, naming the file, for any that
    /// can be checked at once.
    void limit_labels(std::int64_t classes);

    /// Throws InputError unless the samples fit a model's `inputs`, which have a batch axis and may
    /// have free sizes.
    void check_fits(const std::vector<Shape>& inputs) const;

private:
    struct Contents;

    std::shared_ptr<const Contents> contents_;
    /// Empty for all.
    std::vector<std::int64_t> drawn_;
    std::int64_t classes_ = std::numeric_limits<std::int32_t>::max();
};

/// Throws InputError.
Dataset load_dataset(const DataSettings& settings, const DataRequest& request);

/// The names that a model is to record for its classes before it learns from the data's labels.
/// Empty where the data gives none. Throws InputError.
std::vector<std::string> names_to_learn(const DataSettings& settings, const ModelClasses& model);

/// 0 to size - 1, shuffled.
std::vector<std::int64_t> epoch_order(std::int64_t size, Random random);

}  // namespace espalier
