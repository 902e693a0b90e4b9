// What a stage's `sparsity` section asks for. docs/pruning.md explains each key.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/names.h"

namespace espalier {

enum class Pattern { unstructured, block4 };
inline constexpr Names<Pattern, 2> pattern_names{{"unstructured", "block4"}};

enum class Schedule { step };
inline constexpr Names<Schedule, 1> schedule_names{{"step"}};

enum class Scope { channel };
inline constexpr Names<Scope, 1> scope_names{{"channel"}};

enum class Preset { none, jacinto };
inline constexpr Names<Preset, 2> preset_names{{"none", "jacinto"}};

/// An unset value takes the preset's default.
struct SparsitySettings {
    double target = 0;
    Preset preset = Preset::none;
    Schedule schedule = Schedule::step;
    Scope scope = Scope::channel;
    Pattern pattern = Pattern::unstructured;
    std::int64_t start_iter = 0;
    std::optional<std::int64_t> step_iter;
    double start_factor = 0;
    std::optional<double> step_factor;
    std::optional<double> threshold_maxratio;
    std::optional<double> threshold_value_max;
    /// Only under `Preset::jacinto`.
    bool itr_increment_bfr_applying = true;
    /// Layer names or globs.
    std::vector<std::string> include;
    std::vector<std::string> exclude;

    bool operator==(const SparsitySettings&) const = default;
};

}  // namespace espalier
