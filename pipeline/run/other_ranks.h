// A run's plan and its stages, on the ranks other than the first: both sides of those calls.
#pragma once

#include "pipeline/command_observer.h"
#include "pipeline/run/plan.h"

namespace espalier {

/// Throws InputError if a launcher has started several processes that this one has not joined.
void check_launch();

/// Throws InputError if the ranks cannot share a stage's batches.
void check_batches_divide(const RunPlan& plan);

/// Has every other rank load the plan's model and data. Throws InputError if a rank cannot, if what
/// it finds differs, or if a stage's batches cannot be shared. Alone, it does nothing.
void share_plan(const RunPlan& plan);

/// After `share_plan`. Their scratch files go in the run's `folder`, if their machines have it.
void call_to_stage(const TrainingState& state, const std::filesystem::path& folder);

/// A checkpoint may have its layers under their names in the user's file.
void take_plans_names(TrainingState& state, const RunPlan& plan);

/// What a rank knows from its own command line.
struct OwnFlags {
    /// If it was given one, which must then be the first rank's too.
    std::function<Config()> load_config;
    std::string host;
    std::string device;
};

/// Answers the first rank's calls until it is done. `observer` is only asked whether to stop.
void answer_calls(const OwnFlags& flags, CommandObserver& observer);

}  // namespace espalier
