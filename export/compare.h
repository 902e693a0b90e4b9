// Whether a rewritten graph computes what its source does, by the reference interpreter on noise.
#pragma once

#include "graph/graph.h"

namespace espalier {

/// Compares the outputs, at a small input size if the layers allow one. Where that would be slow,
/// or a rounding error could change an output a lot, it compares each rewritten layer instead with
/// the layers that it stands for. Returns the largest relative error, or throws CheckFailure.
double compare_with_source(const Graph& exported, const Graph& source);

}  // namespace espalier
