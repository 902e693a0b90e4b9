// Which part of a data set of boxes is a split, and where the paths in its files lead.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <vector>

#include "data/folders/split_names.h"
#include "data/request.h"
#include "data/settings.h"

namespace espalier {

/// Folders or files, by their roles. What has no role in its name counts as for training.
using PartsByRole = std::map<SplitRole, std::vector<std::filesystem::path>>;

struct BoxSplit {
    std::vector<std::filesystem::path> parts;
    /// They are the split itself, and are not to be divided.
    bool own = false;
};

/// The test split is `val` before `test`, whose labels are often withheld. `parts` has some.
/// Throws InputError if `split` is for training, and all are for testing.
BoxSplit choose_box_split(const PartsByRole& parts, Split split, const DataSettings& settings);

/// The role of a folder whose name is only that, or that and a year: valid, val2017.
std::optional<SplitRole> plain_role(const std::filesystem::path& folder);

/// With slashes for Windows' backslashes.
std::filesystem::path portable_path(std::string written);

/// Where a path that a data set's file gives is, from the first of `bases` that has it. One that
/// was written on another machine loses its first folders, down to its last two names.
std::optional<std::filesystem::path> locate(const std::filesystem::path& written,
                                            const std::vector<std::filesystem::path>& bases);

bool is_file(const std::filesystem::path& path);
bool is_folder(const std::filesystem::path& path);

}  // namespace espalier
