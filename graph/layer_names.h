// Finds layers by the names and globs that users give.
#pragma once

#include "graph/graph.h"

namespace espalier {

/// The names of those `layers` that `pattern` means, as `names_matching` has it. It is matched with
/// the names that the layers have in the user's file, unless it matches a name that replaced one.
std::vector<std::string> layers_matching(const std::string& pattern,
                                         const std::vector<const Node*>& layers);

/// Gives each layer that is called by an alias of `named` its name there, and that alias.
void take_layer_names(Graph& graph, const Graph& named);

}  // namespace espalier
