// The input shapes that `time` and a run's boards measure at.
#pragma once

#include "boards/host.h"

namespace espalier {

/// `shapes_to_time`, but a model with several inputs takes a shape for each of them in turn.
std::vector<std::vector<Shape>> timing_shapes(const Graph& graph, const TimingRequest& request);

/// One for each of the `timing_shapes`.
std::vector<TestCase> timing_cases(const Graph& graph, const TimingRequest& request);

}  // namespace espalier
