#include "sparsity/steps.h"

#include "sparsity/magnitude.h"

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
        bool held_back = false;
        for (const PlannedLayer& layer : plan.layers) {
            if (!layer.pruned()) continue;
            held_back |=
                prune_layer(layer, plan.settings, factor, graph.constants.at(layer.weight).values,
                            mask_for(layer, masks));
        }
        return Pruned{tally(plan, masks), held_back};
    });
}

double Tally::sparsity() const {
    return weights == 0 ? 0 : static_cast<double>(zeros) / static_cast<double>(weights);
}

bool Tally::meets(double target) const {
    return target == 0 || (weights > 0 && zeros >= count_up(target, weights));
}

Tally tally(const PruningPlan& plan, const Masks& masks) {
    Tally total;
    for (const PlannedLayer& layer : plan.layers) {
        if (!layer.counted) continue;
        total.zeros += count_pruned(layer, masks);
        total.weights += layer.weights();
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
