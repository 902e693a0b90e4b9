// One thing that passed or failed.
#pragma once

#include <string>

namespace espalier {

struct Check {
    /// "outputs at 1x3x224x224". The same from run to run, for a CI server to follow.
    std::string name;
    bool passed = false;
    /// The figure and its limit.
    std::string detail;
};

}  // namespace espalier
