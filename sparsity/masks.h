// Which weights have been pruned.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace espalier {

/// One byte a weight, in the tensor's order: 1 is live, and 0 is pruned for good.
using Mask = std::vector<std::uint8_t>;

/// By the name of the weight tensor. A tensor with no entry is all live.
using Masks = std::map<std::string, Mask>;

/// Marks the zeros (-0 too) of each convolution and linear layer that has any as pruned.
Masks masks_from_zeros(const Graph& graph);

/// Zeroes the weights that are pruned.
void apply_masks(const Masks& masks, Graph& graph);

/// Throws InputError unless each mask belongs to a weight, has its size and holds only 0 and 1.
/// Call it on masks read from a file: the rest of this folder relies on it.
void check_masks(const Graph& graph, const Masks& masks);

}  // namespace espalier
