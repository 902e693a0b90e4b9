// Puts into words why the arithmetic rules a target out, and finds the change that would mend it.
#pragma once

#include "sparsity/forecast/census.h"

namespace espalier {

/// Lines that each start with a line break and an indent. Empty if only caps can keep the stage
/// from its target.
std::string describe_obstacles(const PruningPlan& plan, const Census& census,
                               std::optional<std::int64_t> iterations_per_epoch);

/// "target 0.8" or, where layers miss their own, "target 0.5 for conv1, 0.9 for conv4".
std::string name_unmet_targets(const PruningPlan& plan, const Tally& tally);

/// A sparsity below `target`, to three decimals, or as many more as it takes to read as below.
std::string format_short_of(const Tally& tally, double target);

}  // namespace espalier
