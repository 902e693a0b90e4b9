// Makes a trial the search's result: its files first, and at the end its verdict and reports.
#pragma once

#include "pipeline/compress/workshop.h"
#include "pipeline/report/run_report.h"

namespace espalier {

/// Throws InputError if the run's config.yaml, which a resumed search replaces, has the user's
/// changes.
void refuse_edited_config(const RunFiles& run);

/// Puts an attempt's model.onnx and config.yaml in the run's folder, in place of any other result.
void publish(const Workshop& workshop, std::size_t attempt);

/// Judges the best trial on the verdict's samples, and ends its run in the run's folder. If it
/// loses too much there, the next best is taken.
RunReport conclude(Workshop& workshop, const Judge& verdict, std::vector<std::string> remarks);

}  // namespace espalier
