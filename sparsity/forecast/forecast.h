// What a stage's pruning will do, worked out before training from shapes and masks alone.
#pragma once

#include "sparsity/pruning/steps.h"

namespace espalier {

/// Exact unless a cap holds weights back, which only training can tell. For `block4` on top of
/// zeros that are not in whole blocks or beyond `scope: channel`, the sparsities are lower bounds.
/// For `filters` at global scope they are those of layer scope.
struct Forecast {
    std::vector<PruningStep> steps;
    /// At the stage's end.
    double sparsity = 0;
    bool reachable = false;
    /// Empty if `reachable`. It follows the stage's name: "cannot reach target 0.8", and then
    /// indented lines with the numbers and the remedy.
    std::string explanation;
    /// For the next stage's forecast, and nothing else: the counts are right, the places made up.
    Masks masks_after;
    /// Under `filters`, the output channels that each of the plan's layers ends with.
    std::vector<std::int64_t> channels;
};

/// `masks` are those that the stage starts with. Given `iterations_per_epoch`, a remedy that
/// lengthens the stage speaks of `epochs`, and otherwise of `iterations`.
Forecast forecast(const PruningPlan& plan, const Masks& masks,
                  std::optional<std::int64_t> iterations_per_epoch = std::nullopt);

}  // namespace espalier
