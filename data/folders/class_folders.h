// The folders of a data set's classes, in each split.
#pragma once

#include <filesystem>

#include "data/request.h"

namespace espalier {

/// The class folders of one split.
struct ClassFolders {
    /// What holds them.
    std::filesystem::path root;
    std::vector<std::string> names;
    /// For each name, where its pictures are.
    std::vector<std::filesystem::path> paths;
};

struct ClassLayout {
    /// Those that decide the order of the classes. Without `test`, they hold both splits.
    ClassFolders first;
    std::optional<ClassFolders> test;
    std::vector<std::string> warnings;
    bool has_splits = false;

    const ClassFolders& of(Split split) const {
        return test && split == Split::test ? *test : first;
    }
};

/// The splits may be above the classes, or inside each. Throws InputError, also if there is no
/// `split`, and for pictures that are in no class.
ClassLayout find_class_folders(const std::filesystem::path& root, Split split);

}  // namespace espalier
