// report.json, which is also what `run` prints as JSON.
#pragma once

#include "pipeline/report/run_report.h"

namespace espalier {

std::string run_json(const RunReport& report);

}  // namespace espalier
