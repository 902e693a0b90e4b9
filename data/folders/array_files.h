// Which of a data set's NumPy arrays are the samples and the targets of each split, by their names.
#pragma once

#include <filesystem>

#include "data/folders/split_names.h"
#include "data/stored_array.h"

namespace espalier {

/// A part is "x", "y", or a further input: "x2", "x3"...
class ArrayFiles {
public:
    /// `path` is an .npz file, or a folder of .npy and .npz files. Throws InputError.
    explicit ArrayFiles(std::filesystem::path path);

    /// The arrays that serve as the test split, if there are any.
    std::optional<SplitRole> test_role() const;

    bool has(SplitRole role, std::string_view part) const;

    /// The arrays that are named for a split, and for no part.
    std::vector<std::string> unknown() const;

    /// Throws InputError if there is no such array, or more than one.
    StoredArray open(SplitRole role, std::string_view part) const;

private:
    struct Entry {
        std::filesystem::path file;
        /// Its name in an .npz file.
        std::optional<std::string> member;
        SplitRole role = SplitRole::train;
        bool names_split = false;
        /// Empty if the name does not tell.
        std::string part;
        /// Of two for one purpose, the one whose name leaves less to guess is taken.
        int guesses = 0;

        std::string name() const;
    };

    void add(const std::filesystem::path& file, std::vector<std::string> words,
             const std::optional<std::string>& member = std::nullopt);
    void add_archive(const std::filesystem::path& file, const std::vector<std::string>& words);

    std::filesystem::path path_;
    std::vector<Entry> entries_;
};

}  // namespace espalier
