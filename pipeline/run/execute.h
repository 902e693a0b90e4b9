// The main job: train and prune, export, then test and time the exported file.
#pragma once

#include "pipeline/command_observer.h"
#include "pipeline/report/run_report.h"
#include "pipeline/run/plan.h"

namespace espalier {

class Engine;

struct RunOptions {
    bool resume = false;
    /// Each stage that trains ends with a profile of its step.
    bool profile = false;
    /// May add to the report, and to its failures, before it is written. It gets the exported
    /// model.
    std::function<void(RunReport&, const Graph&)> amend;
};

/// Whether the run does anything on a device, rather than only exporting.
bool needs_device(const RunPlan& plan);

/// The report's warnings are the plan's, which the caller has shown, and those that `shown` gets.
/// `path` comes from `choose_run_folder`. `device` may be null unless the plan `needs_device`.
RunReport execute_run(const RunPlan& plan, Engine* device, const std::filesystem::path& path,
                      const RunOptions& options, CommandObserver& shown);

}  // namespace espalier
