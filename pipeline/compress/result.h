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

/// Scores the best trial on the verdict's samples. False if it has thereby lost its place.
bool confirm_best(Workshop& workshop);

/// Ends the run of the best trial, which has been confirmed, in the run's folder. `remark` may be
/// empty.
RunReport conclude(Workshop& workshop, const std::string& remark);

}  // namespace espalier
