// The scores that end a run: of the exported file, and of the models that it came from.
#pragma once

#include "pipeline/command_observer.h"
#include "pipeline/report/run_report.h"
#include "pipeline/run/plan.h"

namespace espalier {

/// On the run's own data.
bool has_something_to_score(const RunPlan& plan);

/// Before the long work: tries the detector's layout and the config's command on the model as
/// loaded, and returns what that printed. Throws InputError. `engine` is needed for a detector.
std::optional<Score> try_scoring(const RunPlan& plan, Engine* engine, CommandObserver& observer);

/// Fills in the report's scores, and those of its `source`. `state` is at the end of the last
/// stage.
void score_run(const RunPlan& plan, Engine& engine, const TrainingState& state,
               const Graph& exported, RunReport& report, Observer& observer);

/// Adds the scores of the config's command to a report that has all its others. `as_loaded` is from
/// `try_scoring`.
void score_run_by_command(const RunPlan& plan, const TrainingState& state, const Graph& exported,
                          const Score& as_loaded, RunReport& report, CommandObserver& observer);

/// The last scores from before pruning or, if nothing is pruned, from before int8.
DenseBaseline before_pruning(const Config& config, const RunReport& report);

}  // namespace espalier
