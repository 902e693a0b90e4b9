// Chooses scales so that no sum falls halfway between two levels.
//
// At such a tie, the last bit of a float decides, and each runtime decides its own way. The next
// layer turns one changed level into many, and a few layers later two runtimes differ by as much as
// all the rounding does. A whole number times p / n, for an odd n, is at least 1 / 2n from a tie.
#pragma once

#include "graph/quantization.h"

namespace espalier {

/// By the tensor that is rounded.
using Grids = std::map<std::string, ByteGrid>;

/// A scale for a filter, from `least` to 2% more, that makes input * filter / output such a p / n.
float tie_free_weight_scale(float least, float input_scale, float output_scale);

/// Lowers the scales on both sides of each addition, subtraction and concatenation by under 2%, to
/// odd multiples of one unit. `sources` are those of `RoundedTensors`.
void make_joins_tie_free(const Graph& graph, const std::map<std::string, std::string>& sources,
                         Grids& grids);

}  // namespace espalier
