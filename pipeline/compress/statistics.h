// Measures what all the trials that prune go by, and forecasts the rest of the search.
#pragma once

#include "pipeline/compress/workshop.h"

namespace espalier {

/// Gives the journal its statistics. If it cannot, it returns why.
std::string measure_statistics(Workshop& workshop);

}  // namespace espalier
