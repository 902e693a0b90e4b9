// report.html: one file, with no script and nothing to fetch.
#pragma once

#include "pipeline/report/run_report.h"

namespace espalier {

std::string run_page(const RunReport& report, const Graph& exported);

}  // namespace espalier
