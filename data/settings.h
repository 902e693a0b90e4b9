// What a config's `data` section asks for. docs/reference/data.md explains each key.
#pragma once

#include <filesystem>
#include <map>
#include <optional>

#include "base/names.h"
#include "graph/normalization.h"
#include "graph/tensor/tensor.h"

namespace espalier {

enum class DataFormat { idx, npy, cifar, folder, masks, images, yolo, coco, lmdb };
inline constexpr Names<DataFormat, 9> data_format_names{
    {"idx", "npy", "cifar", "folder", "masks", "images", "yolo", "coco", "lmdb"}};

/// The share of each split's pixels that turn black or white.
struct SaltAndPepper {
    double train = 0;
    double test = 0;

    bool operator==(const SaltAndPepper&) const = default;
};

struct DataSettings {
    DataFormat format = DataFormat::idx;
    /// The folder, or the .npz, data.yaml or JSON file, that holds both splits.
    std::filesystem::path path;
    Normalization normalization;
    /// The samples are floats that the model takes as they are, so they say nothing of how it wants
    /// pixels.
    bool normalized = false;
    /// One size for all spatial axes, or one for each; empty for none. `resize` comes first.
    Shape resize;
    Shape crop;
    /// Mirrors half of the training samples along their last axis.
    bool flip = false;
    SaltAndPepper salt_and_pepper;
    /// For data with no test split of its own: a seeded share of it, or its last samples in the
    /// natural order of their names. At most one is set; with neither, a tenth is drawn.
    std::optional<double> test_fraction;
    std::optional<std::int64_t> test_last;
    /// Holds this share of the training samples out, and scores on those in place of the test
    /// split.
    std::optional<double> validation;
    /// Leaves this share of the test split out, for `compress` to search on.
    std::optional<double> set_aside;
    /// The test split is then that share alone. It is no key of a config.
    bool scores_set_aside = false;
    /// A stored label or mask value that is neither trained on nor scored.
    std::optional<std::int64_t> ignore_label;
    /// From stored mask values to classes. If it is empty, a value is its class.
    std::map<std::int64_t, std::int64_t> classes;
    /// In place of that: from the names of folders, or the colours of masks, to classes.
    std::map<std::string, std::int64_t> named_classes;
    /// Or else: folders or colours that the model does not name are numbered in their order.
    bool sorted_classes = false;
    /// Pictures keep their proportions as they are resized, and are padded. Unset, the model
    /// decides.
    std::optional<bool> letterbox;
    /// For `lmdb`, where `path` is one database: the test split's, and those of each split's masks.
    std::optional<std::filesystem::path> test_path;
    std::optional<std::filesystem::path> masks_path;
    std::optional<std::filesystem::path> test_masks_path;

    bool operator==(const DataSettings&) const = default;
};

}  // namespace espalier
