// Whether a graph keeps the samples of a batch apart, and so may run at another batch size than the
// one that it was made with.
#pragma once

#include "graph/graph.h"

namespace espalier {

/// Whether twice as many samples as `inputs` hold would each get the outputs that it gets alone,
/// one after another on each output's first axis. The graph must accept `inputs`.
bool keeps_samples_in_order(const Graph& graph, const std::vector<Shape>& inputs);

/// For a graph whose file gives it one batch size. If a layer would mix the samples of any other,
/// this records in the metadata that the size must stay, and returns true.
bool hold_batch_if_mixed(Graph& graph);

/// Throws InputError, naming the layer, if `inputs` have another batch size than one that is held.
void check_held_batch(const Graph& graph, const std::vector<Shape>& inputs);

}  // namespace espalier
