// When the steps fall, and the factor that each prunes to.
#pragma once

#include <cstdint>
#include <vector>

#include "sparsity/settings.h"

namespace espalier {

/// Step k falls after `first_iteration + k * step_iter` updates, and prunes to `factors[k]`.
struct Ramp {
    std::int64_t first_iteration = 0;
    std::int64_t step_iter = 1;
    /// Never falling. Empty if the preset's rule allows no step at all.
    std::vector<double> factors;
    /// Whether further steps may repeat the last factor, for weights that a cap has held back.
    bool repeats_last = false;

    std::int64_t iteration_of(std::int64_t step) const;
    double factor_of(std::int64_t step) const;
    /// How many of `factors` get their step in a stage of this length.
    std::int64_t steps_within(std::int64_t iterations) const;
};

/// Fills in what the preset has defaults for. Throws InputError if a value is out of range.
SparsitySettings with_defaults(SparsitySettings settings, std::int64_t stage_iterations);

/// `settings` come from `with_defaults`.
Ramp make_ramp(const SparsitySettings& settings);

/// The `step_iter` with which `intervals` of it, from `start_iter`, end at 60% of the stage; or at
/// 60% of what is left, if they start later than that. At least 1.
std::int64_t fitting_step_iter(std::int64_t start_iter, std::int64_t intervals,
                               std::int64_t stage_iterations);

}  // namespace espalier
