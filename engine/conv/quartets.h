// Scattered weights, listed for four neighbouring filters at a time so that they can share loads.
//
// In each chunk of inputs a quartet has fifteen lists, one for each set of its filters. A position
// is in the list of exactly those that have a weight there. So its input is loaded once, and no
// zero is stored. An entry has a position, and a value for each filter of the set.
//
// For each quartet, `starts` has its first value, and then the first entry of each list. The bits
// of a list's place there say which filters it is for.
#pragma once

#include "engine/conv/packed_weights.h"

namespace espalier {

/// `words` is in ONNX's order, and a group's outputs are a multiple of four. The quartets come by
/// group, then by chunk.
WeightLists<std::int32_t> list_quartets(const ConvShape& shape,
                                        const std::vector<std::int32_t>& words, std::int64_t chunk);

}  // namespace espalier
