#include "data/folders/recognize_format.h"

#include <algorithm>

#include "data/codecs/lmdb.h"
#include "data/folders/array_files.h"
#include "data/folders/box_splits.h"
#include "data/folders/picture_files.h"
#include "data/folders/split_folders.h"

namespace espalier {
namespace {

namespace fs = std::filesystem;

bool has_file(const Listing& listing, std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(listing.files, [&](const fs::path& file) {
        const std::string name = lower_case(file.filename().string());
        return std::ranges::any_of(parts,
                                   [&](std::string_view part) { return name.ends_with(part); });
    });
}

/// What lies beside images/ in `folder`, if it holds labels.
std::optional<DataFormat> labels_beside_images(const fs::path& folder) {
    const Listing listing = list_folder(folder);
    if (has_file(listing, {".coco.json"})) return DataFormat::coco;
    const auto annotations = find_named(listing.folders, "annotations");
    if (annotations && has_file(list_folder(*annotations), {".json"})) return DataFormat::coco;
    if (!find_named(listing.folders, "images")) return std::nullopt;
    for (const std::string_view name : mask_folder_names) {
        const auto masks = find_named(listing.folders, name);
        if (masks && holds_pictures(*masks)) return DataFormat::masks;
    }
    if (find_named(listing.folders, "labels")) return DataFormat::yolo;
    return std::nullopt;
}

std::optional<DataFormat> format_of_arrays(const Listing& listing) {
    if (has_file(listing, {".npy", ".npz"})) return DataFormat::npy;
    if (has_file(listing, {"-ubyte", "-ubyte.gz"})) return DataFormat::idx;
    if (has_file(listing, {"data_batch_1.bin", "train.bin", "data_batch_1"}) ||
        find_named(listing.folders, "cifar-10-batches-bin") ||
        find_named(listing.folders, "cifar-100-binary"))
        return DataFormat::cifar;
    return std::nullopt;
}

}  // namespace

DataFormat recognize_format(const fs::path& path) {
    if (is_lmdb(path)) return DataFormat::lmdb;
    if (is_file(path)) {
        const Listing alone{{path}};
        if (has_file(alone, {".npz"})) return DataFormat::npy;
        if (has_file(alone, {".yaml", ".yml"})) return DataFormat::yolo;
        if (has_file(alone, {".json"})) return DataFormat::coco;
        throw InputError(
            "{}: is one file, and a data set is needed\n"
            "  give a folder, an .npz file, or the data.yaml or JSON file of pictures with boxes",
            path.string());
    }
    const Listing listing = list_folder(path);
    if (!holds_pictures(path)) {
        if (const auto format = format_of_arrays(listing)) return *format;
    }
    if (find_named(listing.files, "data.yaml")) return DataFormat::yolo;
    const SplitFolders splits = find_splits(path);
    const fs::path first = splits.all().front();
    for (const fs::path& folder : {path, first}) {
        if (const auto format = labels_beside_images(folder)) return *format;
    }
    const Listing inside = list_folder(first);
    return inside.folders.size() > 1 && pictures_in(inside).empty() ? DataFormat::folder
                                                                    : DataFormat::images;
}

bool holds_floats(const fs::path& path) {
    const ArrayFiles files(path);
    const SplitRole role = files.has(SplitRole::train, "x")
                               ? SplitRole::train
                               : files.test_role().value_or(SplitRole::train);
    return files.open(role, "x").type.kind == ElementKind::real;
}

}  // namespace espalier
