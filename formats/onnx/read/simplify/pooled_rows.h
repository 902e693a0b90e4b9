// The Flatten between a global pool and a linear layer, in a file with free sizes.
//
// OpenCV works out every shape as it reads a file, with 0 for each free size. Its global pool does
// not make those 1, so a Flatten gives rows of the wrong length, which the linear layer refuses.
#pragma once

#include "graph/graph.h"

namespace espalier {

/// Makes each such Flatten a Reshape that states the length of its rows.
void state_row_lengths(Graph& graph);

/// The inverse.
void flatten_pooled_rows(Graph& graph);

/// Makes a Flatten of each Squeeze that does the same.
void flatten_squeezed_rows(Graph& graph);

/// The tensors that depend on the inputs only through global pools, and so have one size.
std::set<std::string> pooled_tensors(const Graph& graph);

}  // namespace espalier
