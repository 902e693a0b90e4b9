// The normalisation for a model whose input is bytes, and which normalises them itself.
#pragma once

#include "data/settings.h"
#include "graph/graph.h"

namespace espalier {

/// What turns pixels into its first input: nothing for uint8, and 128 less for int8. Unset for any
/// other model.
std::optional<Normalization> plain_pixels(const Graph& graph);

/// That of `data`, except that for such a model the default is its `plain_pixels`. Throws
/// InputError if it would give that model other values than bytes.
Normalization normalization_for(const Graph& graph, const DataSettings& data);

}  // namespace espalier
