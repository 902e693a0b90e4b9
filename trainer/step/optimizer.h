// From an optimiser's settings to the numbers of one step.
#pragma once

#include "kernels_cl/train/update.h"
#include "trainer/settings.h"

namespace espalier {

/// The rate of the update that follows `iteration` earlier ones, in a stage of `iterations`.
double rate_at(const OptimizerSettings& settings, std::int64_t iteration, std::int64_t iterations);

Update update_at(const OptimizerSettings& settings, std::int64_t iteration,
                 std::int64_t iterations);

}  // namespace espalier
