// What training costs, for people: estimates, profiles and tuning.
#pragma once

#include "pipeline/report/run_report.h"
#include "pipeline/run/estimate.h"
#include "pipeline/run/training_tuning.h"

namespace espalier {

std::string estimate_text(const RunPlan& plan, const RunEstimate& estimate);
/// Empty if no stage has a profile.
std::string profiles_text(const RunReport& report);
std::string tuning_text(const TuningReport& report);

}  // namespace espalier
