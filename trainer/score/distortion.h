// How far pruning moves a model's outputs. Unlike a count of right answers it is smooth, needs no
// targets and few samples, and nearly adds up over layers.
#pragma once

#include "data/batches/dataset.h"
#include "engine/engine.h"
#include "graph/graph.h"

namespace espalier {

class Distortion {
public:
    /// It keeps some samples of `data`, fewer for a larger model, and what `unpruned` makes of
    /// them.
    Distortion(Engine& engine, const Graph& unpruned, const Dataset& data,
               std::int64_t least_samples = 8);

    /// The squared error over the squared output, summed over the `matched_parts`. It is finite.
    double of(const Graph& pruned) const;

private:
    struct Case {
        std::vector<Tensor> inputs;
        std::vector<Tensor> outputs;
    };

    Engine& engine_;
    std::vector<Case> cases_;
};

}  // namespace espalier
