// What a run will need of its device, before it starts.
#pragma once

#include "kernels_cl/train/conv/tuning.h"
#include "pipeline/run/plan.h"

namespace espalier {

class Device;

/// All are 0 for a stage that neither trains nor refits.
struct StageEstimate {
    double seconds = 0;
    std::int64_t bytes = 0;
    /// Of scratch files.
    std::int64_t disk_bytes = 0;
};

struct RunEstimate {
    std::string device;
    std::int64_t device_bytes = 0;
    std::vector<StageEstimate> stages;
    /// The sum of their times, and the most memory that any takes.
    StageEstimate whole;
};

bool trains(const RunPlan& plan);
bool trains_or_refits(const RunPlan& plan);

/// Throws InputError, with the largest batch that fits, if a stage needs too much memory. Returns
/// the most bytes of scratch files that any needs.
std::int64_t check_stages_fit(const RunPlan& plan, const DeviceInfo& device,
                              const TrainingTuning& tuning);

/// It makes that check too, and measures the device's peak speed.
RunEstimate estimate_run(const RunPlan& plan, Device& device);

}  // namespace espalier
