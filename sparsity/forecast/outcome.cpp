#include "sparsity/forecast/outcome.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "sparsity/forecast/obstacles.h"

namespace espalier {
namespace {

/// What one cap held back.
struct Blame {
    std::string_view key;
    std::optional<double> cap;
    std::vector<std::string> layers;
    /// The cap would have to be above this to let all of it go.
    double needed = 0;
};

/// Over the live units that the last step wanted: the largest magnitude, as it is and as a fraction
/// of its row's largest.
struct Survivors {
    double value = 0;
    double ratio = 0;
};

std::map<std::string, Survivors> find_survivors(const PruningPlan& plan, double factor,
                                                const Graph& graph, const Masks& masks) {
    std::map<std::string, Survivors> survivors;
    for_each_candidate(plan, factor, graph, masks,
                       [&](const PlannedLayer& layer, const Unit& unit) {
                           Survivors& most = survivors[layer.name];
                           const double value = unit.magnitude;
                           most.value = std::max(most.value, value);
                           if (value > 0)
                               most.ratio = std::max(most.ratio, value / unit.row_largest);
                       });
    return survivors;
}

/// The next number above `value` that has two significant digits.
double next_round_number(double value) {
    const double unit = std::pow(10, std::floor(std::log10(value)) - 1);
    return (std::floor(value / unit * (1 + 1e-6)) + 1) * unit;
}

/// Weights have trained on since the last step, so a layer may by now be inside both caps. The cap
/// that it is nearer to then takes the blame.
std::string describe_caps(const PruningPlan& plan, double factor, const Graph& graph,
                          const Masks& masks) {
    Blame ratio{"threshold_maxratio", plan.settings.threshold_maxratio};
    Blame value{"threshold_value_max", plan.settings.threshold_value_max};
    if (!ratio.cap && !value.cap) return {};
    const std::map<std::string, Survivors> all = find_survivors(plan, factor, graph, masks);
    for (const PlannedLayer& layer : plan.layers) {
        if (!all.contains(layer.name)) continue;
        const Survivors& survivors = all.at(layer.name);
        const auto excess = [](const Blame& blame, double needed) {
            return blame.cap ? needed / *blame.cap : -1;
        };
        const double to_blame =
            std::min(std::max(excess(ratio, survivors.ratio), excess(value, survivors.value)), 1.0);
        const auto charge = [&](Blame& blame, double needed) {
            if (!blame.cap || excess(blame, needed) < to_blame) return;
            const Tally own{count_pruned(layer, masks), layer.weights()};
            blame.layers.push_back(fmt::format("{} at {:.3f}", layer.name, own.sparsity()));
            blame.needed = std::max({blame.needed, needed, *blame.cap});
        };
        charge(ratio, survivors.ratio);
        charge(value, survivors.value);
    }

    std::string text;
    std::vector<std::string> raises;
    for (const Blame& blame : {ratio, value}) {
        if (!blame.cap || blame.layers.empty()) continue;
        text += fmt::format("\n  {} {} held back {}", blame.key, *blame.cap,
                            list_briefly(blame.layers));
        raises.push_back(fmt::format("{} to {:.2g}", blame.key, next_round_number(blame.needed)));
    }
    if (raises.empty()) return {};
    return text + fmt::format("\n  raise {}, or shrink the weights first with L1 regularization",
                              fmt::join(raises, " and "));
}

/// Under `filters` the layers that are left are dense, so it is their channels that count.
std::vector<std::string> find_nearly_empty(const PruningPlan& plan, const Masks& masks) {
    const bool filters = plan.removes_filters();
    const std::vector<std::int64_t> channels = channels_left(plan, cuts_made(plan, masks));
    std::vector<std::string> names;
    for (std::size_t i = 0; i < plan.layers.size(); ++i) {
        const PlannedLayer& layer = plan.layers[i];
        const std::int64_t all = filters ? layer.outputs : layer.weights();
        const std::int64_t live = filters ? channels[i] : all - count_pruned(layer, masks);
        if (live < count_up(nearly_empty_density, all)) names.push_back(layer.name);
    }
    return names;
}

}  // namespace

PruningOutcome assess_pruning(const PruningPlan& plan, const PruningProgress& progress,
                              const Graph& graph, const Masks& masks,
                              std::optional<std::int64_t> iterations_per_epoch) {
    const Tally end = tally(plan, masks);
    PruningOutcome outcome{.sparsity = end.sparsity(), .met = end.meets(plan.settings.target)};
    outcome.nearly_empty = find_nearly_empty(plan, masks);
    if (outcome.met) return outcome;

    outcome.explanation =
        fmt::format("ended at sparsity {}, short of {}", format_short_of(end, plan.settings.target),
                    name_unmet_targets(plan, end));
    if (progress.steps > 0) {
        outcome.explanation +=
            describe_caps(plan, plan.ramp.factor_of(progress.steps - 1), graph, masks);
    }
    outcome.explanation += describe_obstacles(plan, Census(plan, masks), iterations_per_epoch);
    return outcome;
}

}  // namespace espalier
