// The bodies of report.html's sections, each in the file of its name. One with nothing to show is
// empty.
#pragma once

#include "pipeline/report/run_report.h"

namespace espalier {

std::string search_html(const RunReport& report);
std::string differences_html(const RunReport& report);
std::string training_html(const RunReport& report);
std::string layers_html(const RunReport& report);
/// In layers.cpp.
std::string masks_html(const RunReport& report, const Graph& exported);
std::string latency_html(const RunReport& report);

}  // namespace espalier
