// The reference interpreter: plain loops, accumulating in double, written to be obviously right.
// Tests and export checks compare with it. Nothing falls back to it.
#pragma once

#include "graph/graph.h"

namespace espalier {

/// The largest `relative_error` against the reference that still counts as the same result.
inline constexpr double reference_tolerance = 1e-4;

/// One operator, on its inputs in the order that it lists them.
Tensor run_reference(const Operator& op, const std::vector<const Tensor*>& inputs);

/// The graph's outputs, in its order.
std::vector<Tensor> run_reference(const Graph& graph, const std::vector<Tensor>& inputs);

}  // namespace espalier
