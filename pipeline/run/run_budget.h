// The stage of a run that has a `budget_ms` or a `speedup`: before it, as it begins, and at the
// end.
#pragma once

#include "pipeline/report/run_report.h"
#include "pipeline/run/plan.h"

namespace espalier {

/// Throws InputError if no pruning could meet the plan's budget on its board.
void check_budget_can_be_met(const RunPlan& plan, Engine& engine, Observer& observer);

/// `state` is where the budget's stage begins. Scratch files go in `folder`.
std::vector<LayerTarget> targets_for_budget(const RunPlan& plan, const TrainingState& state,
                                            Device& device, const std::filesystem::path& folder,
                                            Observer& observer);

/// Once the boards have been timed. A `speedup` that was missed is a failure.
void report_budget(const RunPlan& plan, const std::vector<LayerTarget>& chosen, RunReport& report);

}  // namespace espalier
