// The results of the commands on configs and models, for people.
#pragma once

#include "pipeline/commands/inspect.h"
#include "pipeline/run/execute.h"
#include "pipeline/search/sensitivity.h"

namespace espalier {

std::string run_text(const RunReport& report);
std::string forecast_text(const RunPlan& plan);
/// Unless `all_layers`, a long model's layers without weights are only counted.
std::string inspect_text(const Inspection& inspection, bool all_layers);
std::string eval_text(const Scores& scores, std::int64_t samples);
std::string sensitivity_text(const Sensitivity& result);
std::string export_text(const std::filesystem::path& path, const ExportResult& result,
                        std::uint64_t source_bytes);

}  // namespace espalier
