#include "data/folders/split_folders.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "data/folders/picture_files.h"
#include "data/folders/split_names.h"

namespace espalier {
namespace {

namespace fs = std::filesystem;

struct NamedFolder {
    fs::path path;
    SplitName name;
};

/// The least is the likeliest: names that differ only in the split, then short ones.
auto rank_of_pair(const NamedFolder& train, const NamedFolder& test) {
    return std::tuple(train.name.rest != test.name.rest,
                      train.name.rest.size() + test.name.rest.size(), test.name.role,
                      train.path.filename().native().size(), test.path.filename().native().size());
}

InputError doubtful_splits(const fs::path& root, const std::vector<NamedFolder>& named) {
    std::vector<std::string> names;
    names.reserve(named.size());
    for (const NamedFolder& folder : named) names.push_back(folder.path.filename().string() + "/");
    return InputError(
        "{}: has {}, and which of them to train and to test on is not clear\n"
        "  name two of them train/ and test/, or set data.path to one",
        root.string(), some_names(names));
}

/// Among other folders, bullet_train/ and test_tube/ are classes, so there the names must be
/// `alike` but for the split.
std::optional<SplitFolders> pair_of_splits(const fs::path& root,
                                           const std::vector<NamedFolder>& named, bool alike) {
    std::multimap<decltype(rank_of_pair(named[0], named[0])), SplitFolders> pairs;
    for (const NamedFolder& train : named) {
        for (const NamedFolder& test : named) {
            if (train.name.role == SplitRole::train && test.name.role != SplitRole::train &&
                (!alike || train.name.rest == test.name.rest))
                pairs.emplace(rank_of_pair(train, test), SplitFolders{root, train.path, test.path});
        }
    }
    if (pairs.empty()) return std::nullopt;
    if (pairs.count(pairs.begin()->first) > 1) throw doubtful_splits(root, named);
    return pairs.begin()->second;
}

/// Of folders that are all named for training, or all for testing.
SplitFolders lone_split(const fs::path& root, const std::vector<NamedFolder>& named) {
    const auto role = [](const NamedFolder& folder) { return folder.name.role; };
    const NamedFolder& best = *std::ranges::min_element(named, {}, role);
    if (std::ranges::count(named, role(best), role) > 1) return {root, root};
    if (role(best) == SplitRole::train) return {root, best.path};
    // A user who has only val2017/ means it for all purposes.
    if (!best.name.rest.empty()) return {root, root};
    return {root, std::nullopt, best.path};
}

/// Unpacking an archive often leaves train/train/.
fs::path without_doubling(const fs::path& folder) {
    std::error_code ignored;
    fs::path inner = folder / folder.filename();
    if (!fs::is_directory(fs::symlink_status(inner, ignored))) return folder;
    const Listing listing = list_folder(folder);
    if (listing.folders.size() == 1 && pictures_in(listing).empty()) return inner;
    return folder;
}

}  // namespace

const fs::path& SplitFolders::of(Split split) const {
    if (test && split == Split::test) return *test;
    if (train) return *train;
    throw InputError("{}: has {}/ and no train/\n  put the training samples in train/",
                     root.string(), test.value_or("").filename().string());
}

std::vector<fs::path> SplitFolders::all() const {
    std::vector<fs::path> folders;
    if (train) folders.push_back(*train);
    if (test) folders.push_back(*test);
    return folders;
}

SplitFolders find_splits(const fs::path& root) {
    const Listing listing = list_folder(root);
    if (listing.folders.empty()) return {root, root};
    std::vector<NamedFolder> named;
    for (const fs::path& folder : listing.folders) {
        if (auto name = split_name(folder.filename().string()))
            named.push_back({folder, std::move(*name)});
    }
    const std::vector<std::string> loose = pictures_in(listing);
    const bool alone = loose.empty() && named.size() == listing.folders.size();
    std::optional<SplitFolders> splits = pair_of_splits(root, named, !alone);
    if (!splits && alone) splits = lone_split(root, named);
    if (!splits && loose.empty() && listing.folders.size() == 1 && listing.links.empty()) {
        if (SplitFolders inner = find_splits(listing.folders[0]); inner.found()) return inner;
    }
    if (!splits || !splits->found()) return {root, root};

    splits->unused.assign(loose.begin(), loose.end());
    for (const fs::path& folder : listing.folders) {
        const auto name = split_name(folder.filename().string());
        const auto own = std::ranges::find(named, splits->of(Split::test), &NamedFolder::path);
        const bool third = name && name->role != SplitRole::train && name->rest == own->name.rest;
        if (folder != splits->train && !third && holds_pictures(folder))
            splits->unused.push_back(folder);
    }
    if (splits->train) splits->train = without_doubling(*splits->train);
    if (splits->test) splits->test = without_doubling(*splits->test);
    return *splits;
}

std::vector<std::string> warn_of_unused(const std::vector<fs::path>& unused) {
    if (unused.empty()) return {};
    std::vector<std::string> names;
    names.reserve(unused.size());
    for (const fs::path& path : unused) names.push_back(path.filename().string());
    return {
        fmt::format("{}: the pictures of {} are not used, since they lie outside the splits\n"
                    "  move them into a split, or out of the data's folder",
                    unused[0].parent_path().string(), some_names(names))};
}

}  // namespace espalier
