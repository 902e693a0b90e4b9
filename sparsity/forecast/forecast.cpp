#include "sparsity/forecast/forecast.h"

#include <fmt/core.h>

#include "sparsity/forecast/obstacles.h"

namespace espalier {
namespace {

/// Prunes stand-in weights that are nearly equal, so the emptiest blocks go first, as in the
/// census. They rise a little along each filter, so that a wider scope takes from all filters
/// alike.
Masks masks_after(PruningPlan plan, Masks masks, double factor) {
    constexpr double rise = 0.01;
    plan.settings.threshold_maxratio.reset();
    plan.settings.threshold_value_max.reset();
    if (plan.removes_filters()) plan.settings.scope = Scope::layer;
    Graph stand_in;
    for (const PlannedLayer& layer : plan.layers) {
        if (layer.borrows) continue;
        std::vector<float>& weights = stand_in.constants[layer.weight].values;
        for (std::int64_t i = 0; i < layer.weights(); ++i) {
            weights.push_back(
                static_cast<float>(1 + rise * static_cast<double>(i % layer.filter_size) /
                                           static_cast<double>(layer.filter_size)));
        }
    }
    prune_to(plan, factor, stand_in, masks);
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
    if (plan.removes_filters()) {
        const double factor = result.steps.empty() ? 0 : result.steps.back().factor;
        result.channels = channels_left(plan, even_cuts(plan, cuts_made(plan, masks), factor));
    }
    result.reachable = end.meets(plan.settings.target);
    if (!result.reachable) {
        result.explanation = fmt::format("cannot reach {}{}", name_unmet_targets(plan, end),
                                         describe_obstacles(plan, census, iterations_per_epoch));
    }
    result.masks_after =
        result.steps.empty() ? masks : masks_after(plan, masks, result.steps.back().factor);
    return result;
}

}  // namespace espalier
