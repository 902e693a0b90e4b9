// `budget_ms`: finds the layers' targets that meet a time on a board, and lose the least.
#pragma once

#include "pipeline/run/execute.h"

namespace espalier {

/// Times the model pruned as far as a budget may go. Throws InputError if even that is too slow.
void check_budget_can_be_met(const RunPlan& plan, Device& device, RunObserver& observer);

/// `state` is where the budget's stage begins. A layer that is best left alone has no entry.
std::vector<LayerTarget> choose_targets(const RunPlan& plan, const TrainingState& state,
                                        Device& device, RunObserver& observer);

}  // namespace espalier
