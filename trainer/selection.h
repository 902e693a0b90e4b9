// Which parameters a stage trains, and how fast.
#pragma once

#include <set>

#include "graph/graph.h"
#include "trainer/settings.h"

namespace espalier {

struct ParameterRates {
    float lr_mult = 1;
    float decay_mult = 1;

    bool operator==(const ParameterRates&) const = default;
};

struct Selection {
    /// The constants that train.
    std::map<std::string, ParameterRates> trained;
    /// The batch norms that use, and keep, their stored statistics.
    std::set<std::string> fixed_norms;
};

/// Throws InputError for a name or glob that matches no layer.
Selection select_parameters(const Graph& graph, const StageSettings& settings);

}  // namespace espalier
