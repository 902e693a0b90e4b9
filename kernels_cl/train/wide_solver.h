// Runs many steps of refitting's solvers on a GPU, and waits only for the last.
#pragma once

#include "kernels_cl/train/panel_products.h"
#include "sparsity/pruning/block_lists.h"

namespace espalier {

struct AdmmStep {
    /// As `Projection::weights_to_prune`.
    std::vector<std::int64_t> wanted;
    float shrink = 0;
};

struct AdmmProblem {
    const FilterProduct& times_inverse;
    const BlockLists& blocks;
    const std::vector<float>& best;
    /// For each filter.
    std::vector<float> importance;
    float penalty = 1;
};

/// Moves the weights `z` and the dual `u`, and returns the last step's mask.
std::vector<std::uint8_t> take_admm_steps(Device& device, const AdmmProblem& problem,
                                          const std::vector<AdmmStep>& steps, std::vector<float>& z,
                                          std::vector<float>& u);

/// Moves the `weights` that `mask` leaves, from where the error has that `slope`.
void take_conjugate_steps(Device& device, const FilterProduct& times_curvature,
                          const std::vector<std::uint8_t>& mask, const std::vector<float>& slope,
                          int steps, std::vector<float>& weights);

}  // namespace espalier
