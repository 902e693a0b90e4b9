// Finds the files that Caffe's files name, and spells their paths for a config.
#pragma once

#include <filesystem>

#include "formats/caffe/network.h"

namespace espalier {

/// `file` as a YAML value in the config at `config`.
std::string path_from(const std::filesystem::path& config, const std::filesystem::path& file);

/// The LMDB databases that a solver reads, as YAML values. Each is empty if it was not found.
struct DatabasePaths {
    std::string pictures;
    std::string masks;
    std::string test_pictures;
    std::string test_masks;
};

/// `source` is the data layer of `network`. A split's pictures and masks are found both or neither.
DatabasePaths find_databases(const caffe_format::Field& solver,
                             const caffe_format::Network& network,
                             const caffe_format::Layer& source,
                             const std::filesystem::path& config);

}  // namespace espalier
