// Weights that serve several layers, as those of a detector's head do at each of its scales.
//
// Only layers of one kind share, and only what is learnt: a weight, a slope or a batch norm's
// scale, and with that perhaps the layers' other constants.
#pragma once

#include "graph/graph.h"

namespace espalier {

/// For each copy of a constant, by name, the constant that it was copied from.
using Copies = std::map<std::string, std::string>;

/// Gives each layer constants of its own, for work that may change them in different ways.
Copies separate_constants(Graph& graph);

/// Makes one constant of the copies that are still equal, where their layers can share.
void rejoin_constants(Graph& graph, const Copies& copies);

/// The first layer that reads the weight of `node`, which is `node` itself unless it shares.
const Node& weight_owner(const Graph& graph, const Node& node);

/// Whether an earlier layer has the same weight, which is counted and pruned there.
bool borrows_weight(const Graph& graph, const Node& node);

}  // namespace espalier
