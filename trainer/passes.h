// Binds the launches that take a batch to its loss and the gradient of every parameter.
#pragma once

#include "trainer/parameters.h"

namespace espalier {

struct Passes {
    Buffer input;
    Buffer labels;
    /// One float: the batch's mean loss.
    Buffer loss;
    /// Forward, the loss, then backward. Each is named "LAYER PASS".
    std::vector<Launch> launches;
};

/// The number of logits that a classifier gives each sample. Throws InputError unless the graph has
/// one input and one output, with one value a class.
std::int64_t count_classes(const Graph& graph, const Shape& input);

/// Every node of `graph` leads to its output. Throws InputError.
Passes bind_passes(Device& device, const Graph& graph, const Shape& input,
                   const Parameters& parameters);

}  // namespace espalier
