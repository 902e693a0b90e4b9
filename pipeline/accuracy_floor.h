// `accuracy_floor`: holds the exported model's score to a limit, which may follow the dense
// model's.
#pragma once

#include "pipeline/report/run_report.h"
#include "pipeline/run_plan.h"

namespace espalier {

/// The last scores from before pruning or, if nothing is pruned, from before int8.
DenseBaseline before_pruning(const Config& config, const RunReport& report);

/// Throws InputError if the run will not have the scores that its floor needs.
void check_floor_can_be_judged(const RunPlan& plan);

/// `report` has its scores, and its dense baseline.
Check judge_floor(const AccuracyFloor& floor, const RunReport& report);

}  // namespace espalier
