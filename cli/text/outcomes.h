// Each command's outcome, for people.
#pragma once

#include "pipeline/commands/on_boards.h"
#include "pipeline/commands/on_configs.h"
#include "pipeline/commands/on_models.h"

namespace espalier {

std::string text_of(const CompressOutcome& outcome);
std::string text_of(const RunOutcome& outcome);
std::string text_of(const TuneOutcome& outcome);
std::string text_of(const EvalOutcome& outcome);
std::string text_of(const Sensitivity& outcome);
std::string text_of(const ConvertOutcome& outcome);

/// Unless `all_layers`, a long model's layers without weights are only counted.
std::string text_of(const InspectOutcome& outcome, bool all_layers);
std::string text_of(const ExportOutcome& outcome);
std::string text_of(const InferOutcome& outcome);
std::string text_of(const PackOutcome& outcome);

std::string text_of(const TimeOutcome& outcome);
std::string text_of(const SelftestOutcome& outcome);
std::string text_of(const DevicesOutcome& outcome);
std::string text_of(const BoardsOutcome& outcome);

}  // namespace espalier
