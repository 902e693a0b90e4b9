// The small models that the self-test runs: each kernel, on shapes where drivers go wrong.
#pragma once

#include <optional>

#include "engine/conv/schedule.h"
#include "graph/graph.h"

namespace espalier {

struct SelftestCase {
    std::string name;
    /// Its first layer is the one that is named if it fails.
    Graph graph;
    std::vector<Tensor> inputs;
    /// Worked out by arithmetic. Without it, the reference interpreter gives the answer.
    std::optional<Tensor> known;
    /// For the layer "conv", whatever the device would choose.
    std::optional<ConvSchedule> schedule;
    /// It is only for an engine with integers, which must give the very same values.
    bool exact = false;
    /// It would cost a driver many compiles, for kernels that other cases have.
    bool only_native = false;
};

std::vector<SelftestCase> selftest_cases();

}  // namespace espalier
