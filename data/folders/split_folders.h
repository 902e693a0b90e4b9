// Which folders of a data set are its splits.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "data/request.h"

namespace espalier {

/// What lies beside images/ and holds its masks, in order of preference.
inline constexpr std::array<std::string_view, 3> mask_folder_names{"masks", "labels",
                                                                   "annotations"};

struct SplitFolders {
    /// What holds them.
    std::filesystem::path root;
    /// Without `test`, this holds the samples of both splits, and may be `root` itself.
    std::optional<std::filesystem::path> train;
    std::optional<std::filesystem::path> test;
    /// Pictures, and folders of them, that lie beside the splits and are not a third.
    std::vector<std::filesystem::path> unused;

    bool found() const { return train != root; }

    /// Throws InputError if `split` is for training, and there is only `test`.
    const std::filesystem::path& of(Split split) const;

    /// Those of `train` and `test` that are there.
    std::vector<std::filesystem::path> all() const;
};

/// Looks in `root`, and in a folder that is all that it holds. Beside other folders and no test/,
/// train/ is a class like bus/. Throws InputError if the names leave a doubt.
SplitFolders find_splits(const std::filesystem::path& root);

/// One warning for all, or none.
std::vector<std::string> warn_of_unused(const std::vector<std::filesystem::path>& unused);

}  // namespace espalier
