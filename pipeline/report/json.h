// Every JSON document that Espalier writes. The fields are a contract: add to them, and never
// remove, rename or change one. docs/reference/commands.md lists them.
#pragma once

#include "pipeline/commands/inspect.h"
#include "pipeline/deploy/caffe_export.h"
#include "pipeline/run/estimate.h"
#include "pipeline/run/execute.h"
#include "pipeline/run/training_tuning.h"
#include "pipeline/search/sensitivity.h"

namespace espalier {

std::string run_json(const RunReport& report);
std::string forecast_json(const RunPlan& plan, const std::optional<RunEstimate>& estimate);
std::string tuning_json(const TuningReport& report);
std::string inspect_json(const Inspection& inspection);
std::string export_json(const std::filesystem::path& path, const ExportResult& result);
std::string caffe_export_json(const std::filesystem::path& path, const CaffeExport& plan,
                              std::uint64_t bytes);
std::string infer_json(const std::vector<std::string>& names, const std::vector<std::string>& paths,
                       const std::vector<Shape>& shapes);
std::string eval_json(const Scores& scores, std::int64_t samples);
std::string sensitivity_json(const Sensitivity& result);
std::string convert_json(const std::filesystem::path& path, const std::vector<std::string>& notes);
std::string time_json(const BoardResult& board);
/// In the Trace Event format, which Perfetto opens: a track for each shape.
std::string trace_json(const BoardResult& board);
std::string devices_json(const std::vector<DeviceInfo>& devices, int chosen);
std::string pack_json(const std::filesystem::path& path, const Pack& pack, std::uint64_t bytes);
std::string selftest_json(std::string_view board, const Selftest& selftest);
std::string boards_json(const std::vector<Profile>& profiles);
/// In place of any of the others, when a command ends with no result.
std::string error_json(std::string_view message, int status);

}  // namespace espalier
