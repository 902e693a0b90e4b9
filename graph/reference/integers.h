// What the integer layers of an int8 model give. An engine that computes in integers gives exactly
// this, on any processor.
//
// Sums of levels are exact. Each is then made a float, and rescaled in floats, with every product
// and sum rounded by itself. The result goes to the nearest level, a tie to the even one.
#pragma once

#include "graph/integer_layers.h"

namespace espalier {

/// From the activations that its node reads, the tensor that its ending makes. A NaN counts as 0.
Tensor run_reference(const Graph& graph, const IntegerLayer& layer,
                     const std::vector<const Tensor*>& inputs);

}  // namespace espalier
