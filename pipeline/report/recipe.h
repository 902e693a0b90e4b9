// What a run's settings ask for, in words.
#pragma once

#include "pipeline/config/config.h"

namespace espalier {

/// "12 ms", or "a speedup of 2".
std::string describe_budget(const Budget& budget);

/// "conv2 80%, conv3 90%".
std::string describe_targets(const std::vector<LayerTarget>& targets);

/// Its pruning and its loss. `chosen` are the targets that its budget chose.
std::string describe_stage(const StageSettings& stage,
                           const std::optional<std::vector<LayerTarget>>& chosen);

/// It follows "exports".
std::string describe_export(const ExportSettings& settings);

}  // namespace espalier
