// The main job: train and prune, export, then test and time the exported file.
#pragma once

#include "boards/verdict.h"
#include "export/export.h"
#include "pipeline/run_plan.h"

namespace espalier {

class RunObserver : public TrainingObserver {
public:
    virtual void note(const std::string& text) = 0;
    virtual void warn(const std::string& text) = 0;
    /// Only while this is true does anything ask `stop_requested`.
    virtual void set_training(bool training) = 0;
};

struct StageReport {
    std::string name;
    std::int64_t iterations = 0;
    StageResult result;
};

/// What the pruned model is set beside.
struct DenseBaseline {
    /// Just before the first stage that prunes; unset if no stage does, or nothing had been trained
    /// by then.
    Scores scores;
    std::optional<double> sparsity;
    /// The exported file with every layer on its dense kernel, on each board that has OpenCL.
    std::vector<BoardResult> boards;
};

struct RunReport {
    std::filesystem::path folder;
    std::vector<StageReport> stages;
    std::filesystem::path model;
    ExportResult exported;
    /// Of the exported file, read back.
    Scores scores;
    /// As the last stage measures it, and over all weights.
    double sparsity = 0;
    double model_sparsity = 0;
    std::vector<BoardResult> boards;
    /// Unset if the model has no zeros.
    std::optional<DenseBaseline> dense;
    /// The checks that failed. The model is saved all the same.
    std::vector<std::string> failures;
};

/// Whether the run does anything on a device, rather than only exporting.
bool needs_device(const RunPlan& plan);

/// `path` comes from `choose_run_folder`. `device` may be null unless the plan `needs_device`.
RunReport execute_run(const RunPlan& plan, Device* device, const std::filesystem::path& path,
                      bool resume, RunObserver& observer);

}  // namespace espalier
