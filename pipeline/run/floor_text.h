// The verdict on a run's accuracy floor, in words: what was asked, what was lost, and what to try.
#pragma once

#include "pipeline/run/accuracy_floor.h"

namespace espalier {

struct FloorText {
    Check check;
    /// For a check that failed: the whole message, with its advice.
    std::string failure;
    /// Reasons to doubt a check that passed.
    std::vector<std::string> warnings;
};

FloorText floor_text(const FloorVerdict& verdict, const Config& config, const RunReport& report);

}  // namespace espalier
