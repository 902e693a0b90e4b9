// Chooses the trials that prune: how deep, in which pattern, and with what repair.
//
// The ladders say which pruning is best for each loss that the survey foresees. What such a loss
// costs in points is learnt from the trials, between the deepest that passed and the next that
// failed.
#pragma once

#include "pipeline/compress/workshop.h"

namespace espalier {

/// The next trial or, if there is none, why not.
struct Proposal {
    std::optional<Attempt> attempt;
    std::string remark;
};

/// It measures the journal's statistics first, if it has none.
Proposal next_pruning(Workshop& workshop);

/// Trains the trial that just missed the goal for the rest of the time, if there is one.
std::optional<Attempt> next_extension(Workshop& workshop);

}  // namespace espalier
