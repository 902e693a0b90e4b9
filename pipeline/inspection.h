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
    std::vector<LayerSummary> layers;
    /// Sums over the layers.
    LayerSummary total;
    double sparsity = 0;
    std::uint64_t bytes = 0;
};

Inspection inspect_model(const std::filesystem::path& path);

}  // namespace espalier
