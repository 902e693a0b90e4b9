// Seeded networks for tests.
#pragma once

#include "graph/graph.h"

namespace espalier {

/// The layers of configs/quickstart.yaml: conv1 to conv5 and linear1 carry the weights.
Graph reference_network(std::uint64_t seed = 1);

/// Gives every batch norm a scale, bias and statistics that are far from the identity.
void randomize_batch_norm(Graph& graph, Random& random);

/// Zeroes each run of `block` output channels of a weight, at each position, with chance
/// `fraction`.
void zero_at_random(Tensor& weight, double fraction, Random& random, std::int64_t block = 1);

}  // namespace espalier
