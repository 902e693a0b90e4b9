// metrics.csv: one row for each test.
#pragma once

#include "trainer/loop/stages.h"

namespace espalier {

std::string metrics_csv(const std::vector<Stage>& stages, const std::vector<EpochRecord>& history);

}  // namespace espalier
