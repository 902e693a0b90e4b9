// Seeded int8 networks, for the self-test and for property tests.
#pragma once

#include "graph/graph.h"

namespace espalier {

struct RandomNetwork {
    Graph graph;
    /// It holds the extremes of its grid, and values past them.
    Tensor input;
};

/// A few layers, each of which an engine with integers must run to the reference's very bytes. Some
/// have zeros in blocks, and some have only the largest weights that bytes can hold.
RandomNetwork random_int8_network(std::uint64_t seed);

}  // namespace espalier
