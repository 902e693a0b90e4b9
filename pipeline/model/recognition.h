// Works out a config from a model and a folder, and asks for what cannot be known.
#pragma once

#include "base/observer.h"
#include "pipeline/config/config.h"
#include "pipeline/model/model_file.h"

namespace espalier {

/// What a user says of the data, in place of a config.
struct DataHints {
    std::string path;
    /// Empty if not given.
    std::vector<double> mean, std;
};

/// Whether one of the KEY=VALUE of --set has that key.
bool sets(const std::vector<std::string>& overrides, std::string_view key);

/// `sections` are further lines of YAML, and `overrides` the KEY=VALUE of each --set. It tells
/// `observer` what it found. Throws InputError, also if nothing says how to normalise the data.
Config recognized_config(const ModelFile& model, const DataHints& data, std::string_view sections,
                         const std::vector<std::string>& overrides, Observer& observer);

}  // namespace espalier
