// Whether the exported model still works: its score against `accuracy_floor`, or the default one.
#pragma once

#include "pipeline/report/run_report.h"
#include "pipeline/run/plan.h"

namespace espalier {

/// Throws InputError if the run will not have the scores that its floor needs.
void check_floor_can_be_judged(const RunPlan& plan);

struct FloorVerdict {
    /// Unset if the floor is off, or if the run has no earlier model to hold the export to.
    std::optional<Check> check;
    /// For a check that failed: what was lost, and what to try.
    std::string advice;
    /// Reasons to doubt a check that passed.
    std::vector<std::string> warnings;
};

/// `report` has its scores.
FloorVerdict judge_floor(const Config& config, const RunReport& report);

}  // namespace espalier
