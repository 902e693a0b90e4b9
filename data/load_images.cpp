// Finds the files of one split, for the formats that are folders of images.
#include <algorithm>
#include <map>

#include "base/error.h"
#include "data/folders.h"
#include "data/layout.h"
#include "data/samples.h"
#include "data/split.h"

namespace espalier {
namespace {

namespace fs = std::filesystem;

struct SplitFolder {
    fs::path path;
    /// Otherwise it holds both splits.
    bool own = false;
    /// Where the training samples are, if there are any.
    fs::path train = path;
};

/// Beside other folders and no test/, train/ is a class like bus/.
SplitFolder split_folder(const fs::path& root, Split split) {
    const Listing listing = list_folder(root);
    const auto train = find_named(listing.folders, "train");
    std::optional<fs::path> test;
    for (const char* name : {"test", "val", "valid", "validation"}) {
        if (!test) test = find_named(listing.folders, name);
    }
    if (train && test) return {split == Split::train ? *train : *test, true, *train};
    const bool alone = (train || test) && listing.folders.size() == 1 &&
                       std::ranges::none_of(listing.files, is_image_file);
    if (!alone) return {root};
    if (train) return {*train};
    if (split == Split::test) return {*test, true};
    throw InputError("{}: has {}/ and no train/\n  put the training samples in train/",
                     root.string(), test->filename().string());
}

InputError no_images(const fs::path& folder) {
    return InputError(
        "{}: has no PNG or JPEG files\n  put some there, or correct data.path and data.format",
        folder.string());
}

std::vector<std::string> require_images(const fs::path& folder) {
    std::vector<std::string> images = list_images(folder);
    if (images.empty()) throw no_images(folder);
    return images;
}

Samples picture_samples(const fs::path& folder, std::vector<std::string> files,
                        const DataRequest& request) {
    const std::int64_t channels = at_place(folder.string(), [&] {
        return request.inputs.empty() ? 3 : image_layout_of(request.inputs[0]).sample[0];
    });
    return {{picture_column(folder.string(), std::move(files), channels)}, true};
}

Listing list_classes(const fs::path& folder) {
    Listing listing = list_folder(folder);
    if (!listing.folders.empty()) return listing;
    throw InputError(
        "{}: has no folders, and data.format: folder needs one for each class\n"
        "  for images without labels, set data.format: images",
        folder.string());
}

/// In the order of their bytes, as torchvision and Keras number them; but 0, 1, 2... are
/// themselves.
std::vector<std::string> class_names(const fs::path& folder) {
    std::vector<std::string> names;
    bool numbered = true;
    for (const fs::path& path : list_classes(folder).folders) {
        numbered = numbered && path.filename() == std::to_string(names.size());
        names.push_back(path.filename().string());
    }
    if (!numbered) std::ranges::sort(names);
    return names;
}

Samples load_classes(const DataSettings& settings, const DataRequest& request) {
    struct Labelled {
        std::string file;
        std::int64_t label;

        std::string_view name() const { return std::string_view(file).substr(file.rfind('/')); }
    };
    const SplitFolder folder = split_folder(settings.path, request.split);
    const std::vector<std::string> names = class_names(folder.train);
    if (names.size() == 1 && request.wanted != Wanted::nothing) {
        throw InputError(
            "{}: has only one class, {}\n  set data.path to the folder that holds a folder for "
            "each class",
            folder.train.string(), names[0]);
    }
    if (names.size() == 2 && lower_case(names[0]) == "images" && lower_case(names[1]) == "masks") {
        throw InputError(
            "{}: has images/ and masks/, which are not two classes\n  set data.format: masks",
            folder.train.string());
    }
    std::vector<Labelled> all;
    for (const fs::path& path : list_classes(folder.path).folders) {
        const auto name = std::ranges::find(names, path.filename().string());
        if (name == names.end()) {
            throw InputError("{}: is not a class of {}\n  give both splits the same folder names",
                             path.string(), folder.train.string());
        }
        // An empty folder among the training classes would shift the numbers of those after it.
        for (auto& file : folder.path == folder.train ? require_images(path) : list_images(path)) {
            all.push_back({std::move(file), name - names.begin()});
        }
    }
    if (all.empty()) throw no_images(folder.path);
    // By name before class, so that the last samples are not all of the last class.
    std::ranges::stable_sort(all, natural_less, &Labelled::name);

    std::vector<std::string> files;
    std::vector<double> labels;
    for (const std::int64_t row : split_rows(std::ssize(all), folder.own, settings, request)) {
        files.push_back(std::move(all[row].file));
        labels.push_back(all[row].label);
    }
    Samples samples = picture_samples(folder.path, std::move(files), request);
    if (request.wanted != Wanted::nothing) {
        samples.target_kind = TargetKind::classes;
        samples.labels = std::move(labels);
        const bool only_test =
            folder.own && folder.path == folder.train && request.split == Split::test;
        if (only_test && names.back() != std::to_string(names.size() - 1))
            samples.ordered_classes = std::ssize(names);
    }
    return samples;
}

/// A file's path from `folder`, without its extension.
std::string stem_in(const fs::path& folder, const std::string& file) {
    return fs::path(file).lexically_relative(folder).replace_extension().string();
}

std::vector<std::string> pair_masks(const std::vector<std::string>& images,
                                    const fs::path& image_folder, const fs::path& mask_folder) {
    std::map<std::string, std::string> by_stem;
    for (const std::string& mask : require_images(mask_folder)) {
        const auto [entry, added] = by_stem.emplace(stem_in(mask_folder, mask), mask);
        if (!added) {
            throw InputError("{}: is a second mask beside {}\n  remove one", mask, entry->second);
        }
    }
    std::vector<std::string> masks;
    for (const std::string& image : images) {
        const std::string stem = stem_in(image_folder, image);
        const auto entry = by_stem.find(stem);
        if (entry == by_stem.end()) {
            throw InputError("{}: has no mask\n  add {}.png, or remove the image", image,
                             (mask_folder / stem).string());
        }
        masks.push_back(entry->second);
    }
    return masks;
}

void check_mask_sizes(const Column& masks, const Column& images) {
    for (std::int64_t i = 0; i < masks.size(); ++i) {
        const Shape mask = without_first(masks.shape(i));
        const Shape image = without_first(images.shape(i));
        if (mask == image) continue;
        const bool turned = mask == Shape{image[1], image[0]};
        throw InputError("{}: is {}, and its image {} is {}\n  save it at the image's size{}",
                         masks.place(i), format_shape(mask), images.place(i), format_shape(image),
                         turned ? ", and turned as the image's EXIF orientation turns it" : "");
    }
}

/// The formats `masks` and `images`. The splits may be above images/ and masks/, or inside them.
Samples load_pictures(const DataSettings& settings, const DataRequest& request) {
    SplitFolder folder = split_folder(settings.path, request.split);
    const Listing listing = list_folder(folder.path);
    const auto image_folder = find_named(listing.folders, "images");
    auto mask_folder = find_named(listing.folders, "masks");
    if (image_folder && mask_folder) {
        folder = folder.own ? SplitFolder{*image_folder, true}
                            : split_folder(*image_folder, request.split);
        if (folder.path != *image_folder) *mask_folder /= folder.path.filename();
    } else if (settings.format == DataFormat::masks) {
        throw InputError(
            "{}: has no folder named {}\n"
            "  data.format: masks needs images/ and masks/, with files of the same names",
            folder.path.string(), image_folder ? "masks" : "images");
    }

    std::vector<std::string> all = require_images(folder.path);
    std::vector<std::string> files;
    for (const std::int64_t row : split_rows(std::ssize(all), folder.own, settings, request)) {
        files.push_back(std::move(all[row]));
    }
    Samples samples = picture_samples(folder.path, files, request);
    if (settings.format == DataFormat::masks && request.wanted != Wanted::nothing) {
        samples.target_kind = TargetKind::masks;
        samples.targets =
            mask_column(mask_folder->string(), pair_masks(files, folder.path, *mask_folder));
        check_mask_sizes(*samples.targets, *samples.inputs[0]);
    }
    return samples;
}

}  // namespace

Samples load_images(const DataSettings& settings, const DataRequest& request) {
    return settings.format == DataFormat::folder ? load_classes(settings, request)
                                                 : load_pictures(settings, request);
}

}  // namespace espalier
