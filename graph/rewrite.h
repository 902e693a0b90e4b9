// Rewrites that keep what a graph computes, and the names of its inputs, outputs and weights.
#pragma once

#include "graph/graph.h"

namespace espalier {

/// Drops the nodes and constants that no output depends on.
void remove_unused(Graph& graph);

/// Makes `names` the outputs, in that order, and drops all that they do not need, inputs and the
/// tail too. Each names a tensor or else a layer. Throws InputError, with the nearest name.
void cut_at(Graph& graph, const std::vector<std::string>& names);

/// The graph without the nodes that are `chosen`, whose readers get their input instead. One that
/// makes an output becomes an Identity.
Graph bypassing(Graph graph, bool (*chosen)(const Node&));

/// The graph with just the shapes of its constants, for work that needs no more. Those that are too
/// small to matter keep their values, which `has_learnt_weights` may read.
Graph without_values(Graph graph);

/// A batch norm with its statistics fixed is y = x * scale + shift, with one pair a channel.
struct ChannelScaling {
    std::vector<double> scale;
    std::vector<double> shift;
};
ChannelScaling channel_scaling(const Graph& graph, const Node& batch_norm);

/// Merges each batch norm into the convolution or linear layer that feeds only it. Zeros stay
/// zeros, and a shared weight stays shared: it takes in only a batch norm that is shared with it.
void fold_batch_norm(Graph& graph);

/// Sets denormal and -0 weights to +0: denormals slow many processors down a hundredfold.
void flush_denormal_weights(Graph& graph);

}  // namespace espalier
