#include "sparsity/forecast.h"

#include <fmt/core.h>

#include "sparsity/obstacles.h"

namespace espalier {
namespace {

/// Prunes stand-in weights that are all equal, so the emptiest blocks go first, as in the census.
Masks masks_after(const PruningPlan& plan, Masks masks, double factor) {
    SparsitySettings uncapped = plan.settings;
    uncapped.threshold_maxratio.reset();
    uncapped.threshold_value_max.reset();
    for (const PlannedLayer& layer : plan.layers) {
        if (!layer.pruned()) continue;
        std::vector<float> ones(layer.weights(), 1.0F);
        prune_layer(layer, uncapped, factor, ones, mask_for(layer, masks));
    }
    return masks;
}

}  // namespace

Forecast forecast(const PruningPlan& plan, const Masks& masks,
                  std::optional<std::int64_t> iterations_per_epoch) {
    const Census census(plan, masks);
    const auto prune = [&](double factor) { return Pruned{census.after(factor)}; };

    Forecast result;
    PruningProgress progress;
    while (plan.ramp.iteration_of(progress.steps) <= plan.iterations) {
        const auto step = advance(plan, progress, plan.ramp.iteration_of(progress.steps),
                                  census.after(plan.ramp, progress.steps), prune);
        if (!step) break;
        result.steps.push_back(*step);
    }

    const Tally end = census.after(plan.ramp, progress.steps);
    result.sparsity = end.sparsity();
    result.reachable = end.meets(plan.settings.target);
    if (!result.reachable) {
        result.explanation = fmt::format("cannot reach target {}{}", plan.settings.target,
                                         describe_obstacles(plan, census, iterations_per_epoch));
    }
    result.masks_after =
        result.steps.empty() ? masks : masks_after(plan, masks, result.steps.back().factor);
    return result;
}

}  // namespace espalier
