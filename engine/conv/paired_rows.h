// Scattered weights, listed for two filters at a time so that they can share loads.
//
// In each chunk of inputs, each set of `paired_set` filters is matched up into pairs with like
// patterns. An entry has a weight for both filters of a pair, and a position for each in the halves
// of one integer. A pair has two lists: first the entries whose positions are the same, and then
// those where they differ. What one filter has in excess goes in the first, beside zeros.
//
// For each pair, `starts` has the first entry of both lists, and then the two filters' numbers
// within their set, in the halves of one integer. A set of odd size gets a filter of zeros.
#pragma once

#include "engine/conv/packed_weights.h"

namespace espalier {

/// The positions in a chunk must fit half an integer.
inline constexpr std::int64_t most_paired_positions = 1 << 15;

/// `weights` is in ONNX's order. The pairs come by group, then by chunk.
template <class Weight>
WeightLists<Weight> list_pairs(const ConvShape& shape, const std::vector<Weight>& weights,
                               std::int64_t chunk);

}  // namespace espalier
