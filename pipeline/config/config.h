// A run's config: read from YAML and --set flags, checked, and written back as resolved.
// docs/reference/config.md is the reference.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "boards/profile.h"
#include "data/settings.h"
#include "export/int8/quantize.h"
#include "formats/encoding.h"
#include "pipeline/config/model.h"
#include "trainer/settings.h"

namespace espalier {

struct BoardChoice {
    /// A shipped profile's name, or the path of a file.
    std::string board;
    std::optional<std::string> host;

    bool operator==(const BoardChoice&) const = default;
};

struct ExportSettings {
    Encoding encoding = Encoding::sparse;
    Quantization quantization;
    /// Unset, only `compress` may turn it on.
    std::optional<bool> half;

    bool quantizes() const { return quantization.precision != Precision::none; }
    bool in_halves() const { return half.value_or(false); }
    bool rounds() const { return quantizes() || in_halves(); }
    bool operator==(const ExportSettings&) const = default;
};

/// In the run's own metric: the worst score that passes or, if `relative`, the most that may be
/// lost.
struct AccuracyFloor {
    double value = 0;
    bool relative = false;
    /// `accuracy_floor: none`.
    bool off = false;

    bool operator==(const AccuracyFloor&) const = default;
};

/// The user's own metric.
struct ScoreSettings {
    std::string command;
    /// Where it runs. Always set once a config has been read.
    std::optional<std::filesystem::path> folder;
    double timeout_s = 600;

    bool operator==(const ScoreSettings&) const = default;
};

struct TimingSettings {
    /// With the batch axis. If there are none, the model's own shape is timed.
    std::vector<Shape> shapes;
    std::optional<std::int64_t> runs;
    std::optional<double> seconds;
    /// These win over each profile's.
    Limits limits;
    /// For the boards with a vendor's runtime.
    std::optional<std::string> command;

    bool operator==(const TimingSettings&) const = default;
};

/// Where each section was written, for the messages of later checks: "run.yaml:19" or "--set KEY".
/// A section that was left out has the place of the one around it.
struct ConfigPlaces {
    std::string file;
    std::string data;
    std::string model;
    /// One for each stage, in both lists.
    std::vector<std::string> stages;
    std::vector<std::string> sparsity;
    std::string boards;
    std::string timing;
    std::string exported;
    std::string accuracy_floor;
    std::string score;

    /// Places are no part of what a config means, so they never make two configs differ.
    bool operator==(const ConfigPlaces&) const { return true; }
};

/// Has `data`, `model` or `score`. Paths are absolute, and only a layer's `weights` has been
/// opened.
struct Config {
    std::uint64_t seed = 1;
    std::optional<DataSettings> data;
    std::optional<ModelSettings> model;
    /// Built from `seed`, if the model is given as layers.
    std::optional<Graph> network;
    std::vector<StageSettings> stages;
    ExportSettings exported;
    std::optional<ScoreSettings> score;
    /// Unset for the default one.
    std::optional<AccuracyFloor> accuracy_floor;
    std::vector<BoardChoice> boards;
    TimingSettings timing;
    ConfigPlaces places;

    /// The index of the stage that has a budget; no more than one has.
    std::optional<std::size_t> budget_stage() const;
    std::optional<std::size_t> first_pruning_stage() const;
    bool learns_from_targets() const;
    bool trains_in_int8() const { return !stages.empty() && stages.back().quantizes; }

    bool operator==(const Config&) const = default;
};

/// Each override is the KEY=VALUE of a --set flag; they apply in order. Throws InputError.
Config load_config(const std::filesystem::path& path,
                   const std::vector<std::string>& overrides = {});

/// The same, for the `bytes` of the file at `path`.
Config parse_config(std::string_view bytes, const std::filesystem::path& path,
                    const std::vector<std::string>& overrides = {});

/// The config with its defaults filled in. Equal configs give equal text, which loads from any
/// folder as an equal config.
std::string resolved_yaml(const Config& config);

}  // namespace espalier
