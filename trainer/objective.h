// The tensors that a loss, and the score that goes with it, read.
#pragma once

#include "graph/graph.h"
#include "trainer/settings.h"

namespace espalier {

/// The graph with those tensors as its outputs, and without what they do not need.
///
/// For `cross_entropy` that is the logits, classes first: whatever only turns them into chances or
/// a class is taken off, the classes are those along the axis of that Softmax or ArgMax, and a lone
/// logit z becomes the two (0, z). `match` reads the
/// `matched_parts` of every output. Throws InputError if the loss needs one output and the graph
/// has several.
Graph graph_for_loss(Graph graph, Loss loss);

/// For the stage's loss, with its `inner` tensors as further outputs.
Graph graph_for_stage(Graph graph, const StageSettings& settings);

/// A few tensors that layers with weights read, spread along the graph. Outputs alone say too
/// little of each sample to mend a pruned model from a few thousand.
std::vector<std::string> inner_tensors(const Graph& graph);

/// The graph with the input of an ArgMax in place of each output that holds its indices.
Graph without_indices(Graph graph);

/// For each output of `without_indices`, the tensors that it joins, or else itself. YOLO's one
/// output joins boxes in pixels to scores below 1, which would count for nothing at the boxes'
/// scale.
std::vector<std::vector<std::string>> matched_parts(const Graph& graph);

}  // namespace espalier
