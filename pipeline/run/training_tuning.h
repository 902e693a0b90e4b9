// `espalier tune`, and what it leaves in the cache folder for later runs.
#pragma once

#include "kernels_cl/train/conv/gemm_tuner.h"
#include "pipeline/run/plan.h"
#include "trainer/step/tuner.h"

namespace espalier {

/// A file that is damaged, or from a later release, counts as missing, and `warn` is told.
TrainingTuning remembered_training_tuning(
    const DeviceInfo& device, const std::function<void(const std::string&)>& warn = nullptr);

struct TuningReport {
    std::string device;
    std::filesystem::path file;
    /// Set if CLBlast was tuned this time.
    std::optional<GemmTuning> gemm;
    std::vector<PassTrial> trials;
};

/// Tunes CLBlast for `minutes`; unset, for five if it has never been tuned. Then, given a plan, it
/// chooses a method for each pass of its stages. Throws StorageError.
TuningReport tune_training(Device& device, const RunPlan* plan, std::optional<double> minutes,
                           const std::function<void(const std::string&)>& notify);

}  // namespace espalier
