// `score.command`: the user's own metric of a model.
#pragma once

#include "pipeline/command_observer.h"
#include "pipeline/config/config.h"

namespace espalier {

/// Runs the command of a config that has one on `graph`, which messages call `name`. Throws
/// InputError if it fails, outlasts its time limit or does not print one number.
Score score_by_command(const Config& config, const Graph& graph, std::string_view name,
                       CommandObserver& observer);

/// The number on the one line of `output` that holds nothing else. Throws InputError.
double read_printed_score(std::string_view output);

}  // namespace espalier
