// What a config's `data` section asks for. docs/config.md explains each key.
#pragma once

#include <filesystem>

#include "base/names.h"
#include "data/normalization.h"

namespace espalier {

enum class DataFormat { idx, npy };
inline constexpr Names<DataFormat, 2> data_format_names{{"idx", "npy"}};

struct DataSettings {
    DataFormat format = DataFormat::idx;
    /// The folder that holds both splits.
    std::filesystem::path path;
    Normalization normalization;

    bool operator==(const DataSettings&) const = default;
};

}  // namespace espalier
