// NumPy's .npz files: zip archives of .npy files, through libzip.
#pragma once

#include <filesystem>

#include "data/stored_array.h"

namespace espalier {

/// The names of its arrays, without ".npy". Throws InputError.
std::vector<std::string> npz_names(const std::filesystem::path& path);

/// One of those, unpacked into memory. Throws InputError.
StoredArray open_npz(const std::filesystem::path& path, const std::string& name);

}  // namespace espalier
