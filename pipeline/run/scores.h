// The scores that end a run: of the exported file, and of the models that it came from.
#pragma once

#include "base/observer.h"
#include "pipeline/report/run_report.h"
#include "pipeline/run/plan.h"

namespace espalier {

bool has_something_to_score(const RunPlan& plan);

/// Fills in the report's scores, and those of its `source`. `state` is at the end of the last
/// stage.
void score_run(const RunPlan& plan, Engine& engine, const TrainingState& state,
               const Graph& exported, RunReport& report, Observer& observer);

/// The last scores from before pruning or, if nothing is pruned, from before int8.
DenseBaseline before_pruning(const Config& config, const RunReport& report);

}  // namespace espalier
