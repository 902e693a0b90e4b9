// Each command's result, for people.
#pragma once

#include "pipeline/inspection.h"
#include "pipeline/run.h"

namespace espalier {

std::string run_text(const RunReport& report);
std::string forecast_text(const RunPlan& plan);
/// Unless `all_layers`, a long model's layers without weights are only counted.
std::string inspect_text(const Inspection& inspection, bool all_layers);
std::string eval_text(const Scores& scores, std::int64_t samples);
std::string export_text(const std::filesystem::path& path, const ExportResult& result);
std::string time_text(const BoardResult& board);
std::string devices_text(const std::vector<DeviceInfo>& devices, int chosen);

/// "vector, 16 floats" or "wide".
std::string describe_kernels(const DeviceInfo& device);

}  // namespace espalier
