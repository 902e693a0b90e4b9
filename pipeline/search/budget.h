// `budget_ms`: finds the layers' targets that meet a time on a board, and lose the least. The
// budget is the first among the limits of the timer's board.
#pragma once

#include "data/batches/dataset.h"
#include "pipeline/search/trials.h"

namespace espalier {

/// Times the model pruned as far as a budget may go. If even that is too slow, it says so, in words
/// that follow a stage's name.
std::optional<std::string> why_budget_cannot_be_met(const Trials& trials, const TrialTimer& timer);

/// What each layer would lose is measured on `data`. One that is best left alone has no entry.
std::vector<LayerTarget> choose_targets(const Trials& trials, const TrialTimer& timer,
                                        Engine& engine, const Dataset& data, Observer& observer);

}  // namespace espalier
