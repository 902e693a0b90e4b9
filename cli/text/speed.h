// What training costs, for people: estimates and profiles.
#pragma once

#include "pipeline/commands/on_configs.h"

namespace espalier {

/// Empty if it has none.
std::string estimate_text(const DryRun& run);

/// Empty if no stage has a profile.
std::string profiles_text(const RunReport& report);

}  // namespace espalier
