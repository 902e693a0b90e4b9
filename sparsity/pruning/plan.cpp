#include "sparsity/pruning/plan.h"

#include <algorithm>

#include "sparsity/pruning/blocks.h"
#include "sparsity/pruning/filters.h"

namespace espalier {
namespace {

/// Where the ramp ends if there is no `target`. Under a budget that is the same whatever is chosen,
/// so that the steps can be forecast.
double highest_own_target(const SparsitySettings& settings) {
    if (settings.layers.empty()) return 0;
    return settings.budget ? deepest_budget_target
                           : std::ranges::max(settings.layers, {}, &LayerTarget::target).target;
}

/// Under `filters` a layer with no target may yet be joined to one that has.
void leave_layers_without_target(PruningPlan& plan) {
    std::vector<bool> has_target(plan.layers.size());
    std::erase_if(plan.families, [](const Family& family) { return !family.own_target; });
    for (const Family& family : plan.families) {
        for (const std::size_t maker : family.makers) has_target[maker] = true;
    }
    for (std::size_t i = 0; i < plan.layers.size(); ++i) {
        PlannedLayer& layer = plan.layers[i];
        if (!layer.pruned() || layer.own_target || has_target[i]) continue;
        layer.skip_reason = "it has no target";
        layer.counted = false;
    }
}

void plan_filters(const Graph& graph, bool only_own_targets, PruningPlan& plan) {
    SparsitySettings& settings = plan.settings;
    const bool adapts = !settings.round_to;
    const std::vector<PlannedLayer> chosen = plan.layers;
    plan.channels = trace_channels(graph);
    for (settings.round_to = settings.round_to.value_or(settings.vector_width);;
         *settings.round_to /= 2) {
        plan.layers = chosen;
        plan.families = find_families(graph, plan.channels, *settings.round_to, plan.layers);
        if (only_own_targets) leave_layers_without_target(plan);
        const Cuts cuts = even_cuts(plan, Cuts(plan.families.size()), settings.target);
        if (!adapts || *settings.round_to == 1 || tally_filters(plan, cuts).meets(settings.target))
            return;
    }
}

}  // namespace

PruningPlan plan_pruning(const Graph& graph, const SparsitySettings& settings,
                         std::int64_t stage_iterations, bool softmax_loss) {
    SparsitySettings resolved = settings;
    const bool only_own_targets = settings.target == 0 && !settings.layers.empty();
    if (only_own_targets) resolved.target = highest_own_target(settings);
    if (settings.pattern.kind == Pattern::n_of_m)
        resolved.target = settings.pattern.fixed_sparsity();
    resolved = with_defaults(resolved, stage_iterations);

    PruningPlan plan{resolved, stage_iterations, make_ramp(resolved),
                     choose_layers(graph, resolved, softmax_loss)};
    for (PlannedLayer& layer : plan.layers) {
        if (layer.own_target && layer.pruned())
            layer.factor_scale = *layer.own_target / resolved.target;
    }
    if (plan.removes_filters()) {
        plan_filters(graph, only_own_targets, plan);
    } else if (only_own_targets) {
        leave_layers_without_target(plan);
    }
    return plan;
}

std::vector<LayerTarget> deepest_targets(const Graph& graph, SparsitySettings settings) {
    // Any family that can shrink at all meets this, so the rounding is as coarse as it can be.
    constexpr double token_target = 1e-6;
    settings.target = token_target;
    if (!settings.budget) settings.layers.clear();
    const PruningPlan plan = plan_pruning(graph, settings, 0);
    std::vector<bool> decided(plan.families.size());
    std::vector<LayerTarget> targets;
    for (std::size_t i = 0; i < plan.layers.size(); ++i) {
        const PlannedLayer& layer = plan.layers[i];
        if (settings.budget && layer.own_target) continue;
        double deepest = plan.removes_filters()
                             ? 1
                             : layer.own_target.value_or(deepest_share(layer, settings.pattern));
        bool decides = !plan.removes_filters();
        for (std::size_t f = 0; f < plan.families.size(); ++f) {
            if (std::ranges::count(plan.families[f].makers, i) == 0) continue;
            deepest = std::min(deepest, plan.families[f].deepest());
            decides = decides || !decided[f];
            decided[f] = true;
        }
        if (layer.pruned() && decides && deepest > 0)
            targets.push_back({layer.name, std::min(deepest, deepest_budget_target)});
    }
    return targets;
}

}  // namespace espalier
