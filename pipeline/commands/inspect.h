// What `inspect` finds out about a model file.
#pragma once

#include "boards/verdict/fit.h"
#include "graph/summary.h"
#include "pipeline/model/model_file.h"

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
    std::optional<Fit> fit;
};

/// `graph` is what `file` holds.
Inspection inspect_model(const ModelFile& file, const Graph& graph,
                         const std::optional<Profile>& board);

}  // namespace espalier
