// Goes through a data set in batches that suit a model's inference.
#pragma once

#include <functional>

#include "base/observer.h"
#include "data/batches/dataset.h"
#include "graph/graph.h"

namespace espalier {

/// Whether the graph takes that many samples at once, each as if alone, in each output's order.
bool takes_batch(const Graph& graph, const Dataset& data, std::int64_t batch);

/// Enough samples to fill the vectors, and few enough that the largest tensor stays near 4 MB.
std::int64_t evaluation_batch(const Graph& graph, const Dataset& data);

/// The last batch is filled up with repeats, so that one set of kernels serves all.
struct BatchShare {
    std::int64_t samples;
    std::int64_t size;
    /// The number of its first sample in the data.
    std::int64_t first;
};

/// Throws Interrupted, between two batches, if `observer` asks to stop.
void for_each_batch(const Graph& graph, const Dataset& data,
                    const std::function<void(const Batch&, BatchShare)>& visit,
                    Observer& observer = unobserved);

}  // namespace espalier
