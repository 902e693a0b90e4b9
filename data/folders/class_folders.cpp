#include "data/folders/class_folders.h"

#include <algorithm>

#include "base/names.h"
#include "data/folders/picture_files.h"
#include "data/folders/split_folders.h"

namespace espalier {
namespace {

namespace fs = std::filesystem;

ClassFolders list_class_folders(const fs::path& folder) {
    const Listing listing = list_folder(folder);
    if (listing.folders.empty()) {
        throw InputError(
            "{}: has no folders, and data.format: folder needs one for each class\n"
            "  for images without labels, set data.format: images",
            folder.string());
    }
    if (const auto loose = pictures_in(listing); !loose.empty()) {
        throw InputError(
            "{}: lies beside the folders of the classes, and so has none\n"
            "  move it into one of them, or out of the data's folder",
            loose[0]);
    }
    for (const fs::path& link : listing.links) {
        if (std::error_code ignored; fs::exists(link, ignored)) continue;
        throw InputError("{}: is a link that leads nowhere\n  mend the link, or remove it",
                         link.string());
    }
    ClassFolders classes{folder, {}, listing.folders};
    for (const fs::path& path : listing.folders) classes.names.push_back(path.filename().string());
    return classes;
}

/// For cat/train/, cat/test/, dog/train/... Nothing if no class has both splits.
std::optional<ClassLayout> splits_inside(const ClassFolders& classes) {
    std::vector<SplitFolders> splits(classes.paths.size());
    std::ranges::transform(classes.paths, splits.begin(), find_splits);
    const auto divided =
        std::ranges::find_if(splits, [](const SplitFolders& one) { return one.train && one.test; });
    if (divided == splits.end()) return std::nullopt;
    ClassLayout layout{{classes.root, classes.names}};
    ClassFolders test{classes.root};
    std::vector<fs::path> unused;
    for (std::size_t i = 0; i < splits.size(); ++i) {
        if (!splits[i].found()) {
            throw InputError(
                "{}: has no train/ and test/, as {} has\n"
                "  divide every class, or set data.path to the folder of one data set",
                classes.paths[i].string(), divided->root.string());
        }
        layout.first.paths.push_back(splits[i].of(Split::train));
        unused.insert(unused.end(), splits[i].unused.begin(), splits[i].unused.end());
        if (!splits[i].test) continue;
        test.names.push_back(classes.names[i]);
        test.paths.push_back(splits[i].of(Split::test));
    }
    layout.test = std::move(test);
    layout.has_splits = true;
    layout.warnings = warn_of_unused(unused);
    return layout;
}

}  // namespace

ClassLayout find_class_folders(const fs::path& root, Split split) {
    const SplitFolders splits = find_splits(root);
    const fs::path& wanted = splits.of(split);
    ClassLayout layout{list_class_folders(splits.train.value_or(wanted))};
    if (splits.test) layout.test = list_class_folders(*splits.test);
    layout.warnings = warn_of_unused(splits.unused);

    const std::vector<fs::path>& paths = layout.first.paths;
    const auto other = std::ranges::find_if(layout.first.names, [](const std::string& name) {
        return std::ranges::count(mask_folder_names, lower_case(name)) > 0;
    });
    if (paths.size() == 2 && find_named(paths, "images") && other != layout.first.names.end()) {
        throw InputError(
            "{}: has images/ and {}/, which are not two classes\n"
            "  set data.format: masks, or data.format: images to go without labels",
            layout.first.root.string(), *other);
    }
    layout.has_splits = splits.found();
    if (layout.has_splits) return layout;
    return splits_inside(layout.first).value_or(layout);
}

}  // namespace espalier
