// Finds the files of one split, for pictures with masks and for pictures alone.
#include <algorithm>
#include <map>

#include "base/names.h"
#include "data/folders/picture_files.h"
#include "data/folders/split_folders.h"
#include "data/layout.h"
#include "data/samples/mask_values.h"
#include "data/samples/samples.h"
#include "data/samples/split_rows.h"

namespace espalier {
namespace {

namespace fs = std::filesystem;

/// A folder's images/ and masks/, either of which it may lack.
struct PictureFolders {
    std::optional<fs::path> images;
    std::optional<fs::path> masks;
    /// Pictures, and folders of them, that lie beside those.
    std::vector<fs::path> others;
};

PictureFolders picture_folders_in(const fs::path& folder) {
    const Listing listing = list_folder(folder);
    PictureFolders found{find_named(listing.folders, "images")};
    if (!found.images) return found;
    for (const std::string_view name : mask_folder_names) {
        const auto masks = find_named(listing.folders, name);
        if (!found.masks && masks && (name == mask_folder_names[0] || holds_pictures(*masks)))
            found.masks = masks;
    }
    for (const std::string& picture : pictures_in(listing)) found.others.emplace_back(picture);
    for (const fs::path& other : listing.folders) {
        if (other != found.images && other != found.masks && holds_pictures(other))
            found.others.push_back(other);
    }
    return found;
}

/// One split, or both where the data has no test split.
struct PictureSplit {
    fs::path images;
    std::optional<fs::path> masks;
    /// It is the data's own split.
    bool own = false;
    std::vector<fs::path> unused;
};

/// The splits may be above images/ and masks/, or inside them.
PictureSplit find_picture_split(const fs::path& root, Split split) {
    const SplitFolders outer = find_splits(root);
    const fs::path& folder = outer.of(split);
    PictureSplit found{folder, std::nullopt, outer.test.has_value(), outer.unused};
    const PictureFolders inside = picture_folders_in(folder);
    if (!inside.images) return found;
    const SplitFolders inner =
        outer.test ? SplitFolders{*inside.images, *inside.images} : find_splits(*inside.images);
    if (!inside.masks && !inner.found()) return found;

    found.images = inner.of(split);
    found.own = found.own || inner.test;
    found.unused = found.unused.empty() ? inner.unused : found.unused;
    found.unused.insert(found.unused.end(), inside.others.begin(), inside.others.end());
    found.masks = inside.masks;
    if (!inside.masks || !inner.found()) return found;
    const fs::path below = found.images.lexically_relative(*inside.images);
    found.masks = find_named(list_folder(*inside.masks).folders, lower_case(below.string()))
                      .value_or(*inside.masks / below);
    return found;
}

/// The other split than `split`, if the data has one of its own.
std::optional<PictureSplit> other_split(const fs::path& root, Split split) {
    try {
        PictureSplit other =
            find_picture_split(root, split == Split::train ? Split::test : Split::train);
        if (other.own) return other;
    } catch (const InputError&) {  // Evaluating needs only the test files.
    }
    return std::nullopt;
}

/// A file's path from `folder`, without its extension.
std::string stem_in(const fs::path& folder, const std::string& file) {
    return fs::path(file).lexically_relative(folder).replace_extension().string();
}

/// By `stem_in`. None if there is no such folder.
std::map<std::string, std::string> list_masks(const fs::path& folder) {
    std::map<std::string, std::string> masks;
    if (std::error_code ignored; !fs::is_directory(folder, ignored)) return masks;
    for (const std::string& mask : PictureFinder().list(folder)) {
        const auto [entry, added] = masks.emplace(stem_in(folder, mask), mask);
        if (!added) {
            throw InputError("{}: is a second mask beside {}\n  remove one", mask, entry->second);
        }
    }
    return masks;
}

struct AllMasks {
    /// Those of both splits that have an image, the training split's first.
    std::vector<std::string> paired;
    std::vector<std::string> unpaired;
};

AllMasks all_masks(const fs::path& root) {
    std::vector<PictureSplit> splits{find_picture_split(root, Split::test)};
    if (auto train = other_split(root, Split::test)) splits.insert(splits.begin(), *train);
    AllMasks all;
    for (const PictureSplit& split : splits) {
        if (!split.masks) continue;
        auto masks = list_masks(*split.masks);
        for (const std::string& image : PictureFinder().list(split.images)) {
            if (auto mask = masks.extract(stem_in(split.images, image)))
                all.paired.push_back(std::move(mask.mapped()));
        }
        for (const auto& entry : masks) all.unpaired.push_back(entry.second);
    }
    return all;
}

InputError no_mask_folder(const fs::path& root, const fs::path& split) {
    const bool in_root = picture_folders_in(root).images.has_value();
    return InputError(
        "{}: has no folder named {}\n"
        "  data.format: masks needs images/ and masks/, with files of the same names",
        (in_root ? root : split).string(),
        in_root || picture_folders_in(split).images ? "masks" : "images");
}

void add_masks(Samples& samples, const std::vector<std::string>& images,
               const fs::path& image_folder, const fs::path& mask_folder,
               const DataSettings& settings, const ModelClasses& model) {
    const auto by_stem = list_masks(mask_folder);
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
    const AllMasks all = all_masks(settings.path);
    if (!all.unpaired.empty()) {
        samples.warnings.push_back(
            fmt::format("{}: has no image, so it is not used; that goes for {} of the masks\n"
                        "  add their images, or remove them",
                        all.unpaired[0], all.unpaired.size()));
    }
    samples.target_kind = TargetKind::masks;
    samples.targets = mask_column(mask_folder.string(), std::move(masks),
                                  mask_values(all.paired, settings, model));
    check_mask_sizes(*samples.targets, *samples.inputs[0]);
}

}  // namespace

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

std::int64_t picture_channels(const std::string& source, const DataRequest& request) {
    return at_place(source, [&] {
        return request.inputs.empty() ? 3 : image_layout_of(request.inputs[0]).sample[0];
    });
}

Samples picture_samples(const fs::path& folder, std::vector<std::string> files,
                        const DataRequest& request) {
    const std::int64_t channels = picture_channels(folder.string(), request);
    return {{picture_column(folder.string(), std::move(files), channels)}, true};
}

Samples load_pictures(const DataSettings& settings, const DataRequest& request) {
    const PictureSplit split = find_picture_split(settings.path, request.split);
    const bool masked = settings.format == DataFormat::masks;
    if (masked && !split.masks) throw no_mask_folder(settings.path, split.images);
    std::vector<fs::path> parts{split.images};
    if (const auto other = other_split(settings.path, request.split))
        parts.push_back(other->images);
    std::vector<std::string> all = PictureFinder(parts).list(split.images);
    if (all.empty()) throw no_pictures(split.images);

    std::vector<std::string> files;
    for (const std::int64_t row : split_rows(std::ssize(all), split.own, settings, request))
        files.push_back(std::move(all[row]));
    Samples samples = picture_samples(split.images, files, request);
    samples.warnings = warn_of_unused(split.unused);
    if (masked && split.masks && request.wanted != Wanted::nothing)
        add_masks(samples, files, split.images, *split.masks, settings, request.classes);
    return samples;
}

std::vector<std::string> colour_names_to_learn(const DataSettings& settings,
                                               const ModelClasses& model) {
    return mask_names_to_learn(all_masks(settings.path).paired, settings, model);
}

}  // namespace espalier
