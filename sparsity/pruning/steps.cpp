#include "sparsity/pruning/steps.h"

#include "sparsity/pruning/filters.h"
#include "sparsity/pruning/magnitude.h"

namespace espalier {

bool step_due(const PruningPlan& plan, const PruningProgress& progress, std::int64_t iteration) {
    const Ramp& ramp = plan.ramp;
    if (progress.finished || iteration < ramp.first_iteration) return false;
    if (progress.steps >= std::ssize(ramp.factors) && !ramp.repeats_last) return false;
    // Dividing cannot overflow, whatever count of steps a checkpoint claims.
    return (iteration - ramp.first_iteration) / ramp.step_iter >= progress.steps;
}

std::optional<PruningStep> take_step(const PruningPlan& plan, PruningProgress& progress,
                                     std::int64_t iteration, Graph& graph, Masks& masks) {
    return advance(plan, progress, iteration, tally(plan, masks), [&](double factor) {
        const bool held_back = prune_to(plan, factor, graph, masks);
        return Pruned{tally(plan, masks), held_back};
    });
}

bool prune_to(const PruningPlan& plan, double factor, Graph& graph, Masks& masks) {
    if (plan.removes_filters()) {
        mask_filters(plan, factor, graph, masks);
        return false;
    }
    for (const PlannedLayer& layer : plan.layers) {
        if (layer.pruned()) mask_for(layer, masks);
    }
    bool held_back = false;
    for_each_candidate(plan, factor, graph, masks,
                       [&](const PlannedLayer& layer, const Unit& unit) {
                           held_back = held_back || unit.capped;
                           if (unit.capped) return;
                           std::vector<float>& weights = graph.constants.at(layer.weight).values;
                           Mask& mask = masks.at(layer.weight);
                           for_each_weight(layer, unit, [&](std::int64_t index) {
                               mask[index] = 0;
                               weights[index] = 0;
                           });
                       });
    return held_back;
}

Tally tally(const PruningPlan& plan, const Masks& masks) {
    if (plan.removes_filters()) return tally_filters(plan, cuts_made(plan, masks));
    const Pattern& pattern = plan.settings.pattern;
    Tally total;
    for (const PlannedLayer& layer : plan.layers) {
        if (!layer.counted) continue;
        const std::int64_t zeros = count_pruned(layer, masks);
        if (layer.own_target) {
            const std::int64_t useful =
                pattern.kind == Pattern::n_of_m ? zeros_within_runs(layer, pattern, masks) : zeros;
            total.add_own(zeros, layer.weights());
            if (useful < count_up(*layer.own_target, layer.weights()))
                total.short_layers.push_back(&layer);
        } else {
            total.add(zeros, layer.weights());
        }
    }
    return total;
}

std::optional<PruningStep> advance(const PruningPlan& plan, PruningProgress& progress,
                                   std::int64_t iteration, const Tally& before,
                                   const std::function<Pruned(double factor)>& prune) {
    if (!step_due(plan, progress, iteration)) return std::nullopt;
    const double target = plan.settings.target;
    // Jacinto's factor runs on past the target, so only the sparsity tells it when to stop.
    const bool stops_when_met = plan.settings.preset == Preset::jacinto;
    if (stops_when_met && before.meets(target)) {
        progress.finished = true;
        return std::nullopt;
    }

    const double factor = plan.ramp.factor_of(progress.steps);
    const Pruned after = prune(factor);
    ++progress.steps;

    const bool met = after.tally.meets(target);
    if (progress.steps < std::ssize(plan.ramp.factors)) {
        progress.finished = stops_when_met && met;
    } else {
        progress.finished = met || !after.held_back_by_cap || !plan.ramp.repeats_last;
    }
    return PruningStep{iteration, factor, after.tally.sparsity()};
}

}  // namespace espalier
