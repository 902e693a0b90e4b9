// What a stage's `sparsity` section asks for. docs/reference/pruning.md explains each key.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/names.h"
#include "sparsity/pattern.h"

namespace espalier {

enum class Schedule { step, cubic };
inline constexpr Names<Schedule, 2> schedule_names{{"step", "cubic"}};

enum class Scope { channel, layer, global };
inline constexpr Names<Scope, 3> scope_names{{"channel", "layer", "global"}};

enum class Preset { none, jacinto };
inline constexpr Names<Preset, 2> preset_names{{"none", "jacinto"}};

struct LayerTarget {
    /// A name or a glob.
    std::string layers;
    double target = 0;

    bool operator==(const LayerTarget&) const = default;
};

/// A time to meet, in place of a target. It is met by choosing `SparsitySettings::layers`.
struct Budget {
    double ms = 0;
    /// As a config's `boards` names it; empty for the first of those.
    std::string board;
    /// In place of `ms`: a multiple of the dense model's speed, by the median times.
    double speedup = 0;

    bool operator==(const Budget&) const = default;
};

/// The highest target that a budget may choose for a layer.
inline constexpr double deepest_budget_target = 0.98;

/// Sixteen floats fill the widest vectors, and narrower ones a whole number of times.
inline constexpr std::int64_t default_vector_width = 16;

/// An unset value takes the preset's default.
struct SparsitySettings {
    /// For the layers with none of their own. At 0 they are left alone.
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
    /// A later entry overrides an earlier one.
    std::vector<LayerTarget> layers;
    std::optional<Budget> budget;
    /// Under `filters`, the channels that stay are a multiple of this. Unset, it is `vector_width`,
    /// halved for as long as that puts the target out of reach.
    std::optional<std::int64_t> round_to;
    /// The widest of the run's boards. It is no key of a config.
    std::int64_t vector_width = default_vector_width;

    bool operator==(const SparsitySettings&) const = default;
};

}  // namespace espalier
