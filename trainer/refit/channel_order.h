// Finds an order of the channels that suits a pattern. The model computes the same in any.
//
// Blocks lose least if weak channels share them, and N:M if each run has weak and strong alike.
#pragma once

#include "trainer/refit/fitter.h"

namespace espalier {

/// Nothing if the pattern does not care, or if the model has zeros whose pattern would be broken.
std::optional<Reordering> order_for_pattern(const RefitJob& job, const PruningPlan& plan,
                                            const Graph& graph, const Masks& masks);

}  // namespace espalier
