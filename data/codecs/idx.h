// The idx files of MNIST and its relatives.
#pragma once

#include <filesystem>

#include "data/array.h"

namespace espalier {

/// The file may be gzipped, whatever its name. Throws InputError.
Array read_idx(const std::filesystem::path& path);

/// The same, from the file's content.
Array parse_idx(std::string&& bytes);

}  // namespace espalier
