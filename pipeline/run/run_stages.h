// Takes a plan's model through its stages, from the start or from a checkpoint.
#pragma once

#include "pipeline/command_observer.h"
#include "pipeline/model/run_files.h"
#include "pipeline/run/plan.h"

namespace espalier {

/// By stage.
using Profiles = std::map<std::int64_t, StepProfile>;

struct StagesOptions {
    bool resume = false;
    TrainingTuning tuning;
    /// Null unless they are wanted.
    Profiles* profiles = nullptr;
    /// As in `TrainingJob`.
    bool keeps_unpruned = false;
};

/// Throws InputError if the checkpoints in `folder` are of another model or other data.
TrainingState run_stages(const RunPlan& plan, Device& device, const RunFiles& folder,
                         const StagesOptions& options, CommandObserver& observer);

}  // namespace espalier
