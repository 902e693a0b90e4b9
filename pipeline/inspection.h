// What `inspect` finds out about a model file.
#pragma once

#include <filesystem>

#include "graph/summary.h"

namespace espalier {

struct Inspection {
    std::vector<Input> inputs;
    /// The input shapes that `layers` was counted at: the model's own, with any free size filled
    /// in.
    std::vector<Shape> counted_at;
    /// With their shapes at `counted_at`.
    std::vector<Input> outputs;
    std::vector<LayerSummary> layers;
    /// Sums over the layers.
    LayerSummary total;
    double sparsity = 0;
    std::uint64_t bytes = 0;
};

/// `stored` are the files that hold its weights.
Inspection inspect_model(const Graph& graph, const std::set<std::filesystem::path>& stored);

}  // namespace espalier
