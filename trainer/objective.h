// The tensors that a loss, and the score that goes with it, read.
#pragma once

#include "graph/graph.h"
#include "trainer/settings.h"

namespace espalier {

/// The graph with those tensors as its outputs, and without what they do not need.
///
/// For `cross_entropy` that is the logits, classes first: whatever only turns them into chances or
/// a class is taken off, and a lone logit z becomes the two (0, z). `match` reads every output, or
/// the input of an ArgMax that makes one. Throws InputError if the loss needs one output and the
/// graph has several.
Graph graph_for_loss(Graph graph, Loss loss);

}  // namespace espalier
