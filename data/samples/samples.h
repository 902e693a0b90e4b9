// One split as its files hold it: what each format's reader hands to `Dataset`.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "data/boxes.h"
#include "data/codecs/image.h"
#include "data/raster.h"
#include "data/request.h"
#include "data/settings.h"
#include "data/stored_array.h"

namespace espalier {

/// One part of every sample: an input, a mask or a target. Any thread may call it.
class Column {
public:
    virtual ~Column() = default;

    /// The file or folder.
    virtual std::string source() const = 0;

    /// What a message calls one sample.
    virtual std::string place(std::int64_t index) const = 0;

    virtual std::int64_t size() const = 0;

    /// Channels first. The spatial size may differ between samples.
    virtual Shape shape(std::int64_t index) const = 0;

    /// Whether `Normalization::scale` applies.
    virtual bool holds_integers() const = 0;

    /// Resized to the spatial `size`, which is the same each time for one index. Throws InputError.
    virtual std::shared_ptr<const Raster> read(std::int64_t index, const Shape& size) const = 0;

    /// Changes with what is stored, and not with where.
    virtual std::string checksum() const = 0;
};

struct Samples {
    std::vector<std::shared_ptr<const Column>> inputs;
    /// Image files come in any size, and are scaled to suit the model or the crop.
    bool image_files = false;
    TargetKind target_kind = TargetKind::none;
    /// Null where there is no file of targets.
    std::shared_ptr<const Column> targets;
    /// For `values`: multiplied by `Normalization::scale`.
    bool scaled_targets = false;
    /// For `classes`: as stored, one a sample.
    std::vector<double> labels;
    /// Of pictures that lie beside the data, and are not used.
    std::vector<std::string> warnings;
    /// For `boxes`: one list a sample, in fractions of its picture's width and height.
    std::vector<ObjectBoxes> boxes;
    /// What the data calls the model's classes, where it names them.
    std::map<std::int64_t, std::string> class_names;
};

/// The `rows` of arrays whose first axis counts samples, laid out as `request` suggests.
Samples array_samples(const std::vector<StoredArray>& inputs,
                      const std::optional<StoredArray>& targets,
                      const std::vector<std::int64_t>& rows, const DataRequest& request);

/// The length of the first axis. Throws InputError unless there is another.
std::int64_t count_samples(const StoredArray& samples);

/// These read each file's header, and throw InputError for the first that is at fault.
std::shared_ptr<const Column> picture_column(std::string folder, std::vector<std::string> files,
                                             std::int64_t channels);
std::shared_ptr<const Column> mask_column(std::string folder, std::vector<std::string> files,
                                          const MaskValue& value_of);

/// For idx, npy and cifar; for folder; for masks and images; and for lmdb. All throw InputError.
Samples load_arrays(const DataSettings& settings, const DataRequest& request);
Samples load_classes(const DataSettings& settings, const DataRequest& request);
Samples load_pictures(const DataSettings& settings, const DataRequest& request);
Samples load_lmdb(const DataSettings& settings, const DataRequest& request);

/// For pictures with boxes. Both throw InputError.
Samples load_yolo(const DataSettings& settings, const DataRequest& request);
Samples load_coco(const DataSettings& settings, const DataRequest& request);

/// Those that the model takes. Throws InputError, at `source`.
std::int64_t picture_channels(const std::string& source, const DataRequest& request);

/// Throws InputError unless each mask has its image's size.
void check_mask_sizes(const Column& masks, const Column& images);

/// `files` as the first input, with the channels that the model takes. Throws InputError.
Samples picture_samples(const std::filesystem::path& folder, std::vector<std::string> files,
                        const DataRequest& request);

/// `names_to_learn`, for folder and for masks.
std::vector<std::string> folder_names_to_learn(const DataSettings& settings,
                                               const ModelClasses& model);
std::vector<std::string> colour_names_to_learn(const DataSettings& settings,
                                               const ModelClasses& model);

}  // namespace espalier
