#include "trainer/refit/survey.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/stopwatch.h"
#include "graph/summary.h"
#include "sparsity/pruning/magnitude.h"
#include "trainer/score/distortion.h"

namespace espalier {
namespace {

/// Enough that a classifier's distortion is known to about a tenth.
constexpr std::int64_t distortion_samples = 24;

/// The model is run at the first share from here on that gives the layer some error. Deeper, the
/// outputs' error would no longer be in proportion to that.
constexpr double share_to_run = 0.5;
constexpr double error_to_run = 1e-3;

double present_share(const PlannedLayer& layer, const Masks& masks) {
    return static_cast<double>(count_pruned(layer, masks)) / static_cast<double>(layer.weights());
}

std::vector<double> shares_to_try(const PlannedLayer& layer, const PruningPlan& plan,
                                  double present) {
    if (plan.settings.pattern.kind == Pattern::n_of_m)
        return {plan.settings.pattern.fixed_sparsity()};
    const double deepest = deepest_share(layer, plan.settings.pattern);
    std::vector<double> shares;
    for (const double share : {0.15, 0.3, 0.5, 0.65, 0.78, 0.87, 0.94}) {
        if (share > present && share < deepest) shares.push_back(share);
    }
    if (deepest > present) shares.push_back(deepest);
    return shares;
}

/// Gives `visit` the fit of each chosen layer, and a way to learn the outputs' distortion with the
/// weights that it then has.
void fit_each(const RefitJob& job, const PruningPlan& plan, const std::vector<bool>& chosen,
              const Graph& graph, const Masks& masks, const auto& visit) {
    job.observer.note("measuring what each layer can spare");
    const Sampling& sampling = job.samples.sampling();
    const Dataset& data = job.samples.data();
    const Distortion distortion(job.device, graph, data, distortion_samples);
    Fitter fitter(
        job, plan,
        plan_survey_route(graph, data.input_shapes(sampling.batch), plan, chosen, sampling), graph,
        nullptr);
    constexpr double seconds_between_notes = 15;
    Stopwatch since_note;
    std::int64_t done = 0;
    for (const Turn& turn : fitter.turns()) {
        at_place(place_of(turn.users[0]), [&] {
            LayerFit fit = fitter.fit(turn, masks);
            visit(turn.layer, fit, [&] {
                Graph trial = graph;
                adopt(fit, turn, trial, job.settings);
                return distortion.of(trial);
            });
        });
        ++done;
        if (since_note.seconds() < seconds_between_notes) continue;
        job.observer.note(fmt::format("measured {} of {} layers", done, fitter.turns().size()));
        since_note = {};
    }
}

/// What the outputs would lose by each input channel. A run without the cheapest quarter of those
/// that cost anything gives the scale.
std::vector<double> channel_losses(const PlannedLayer& layer, LayerFit& fit, const auto& run) {
    std::vector<double> costs = fit.channel_costs(layer.taps());
    std::vector<std::int64_t> order(costs.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::int64_t channel) { return costs[channel]; });
    const double least = error_to_run * std::reduce(costs.begin(), costs.end());
    double dropped = 0;
    for (std::size_t i = 0; i < order.size() && (4 * i < order.size() || dropped < least); ++i) {
        fit.drop_channel(order[i], layer.taps());
        dropped += costs[order[i]];
    }
    fit.settle();
    const double reach = dropped > 0 ? run() / dropped : 0;
    for (double& cost : costs) cost *= reach;
    return costs;
}

/// `reach` is how much of the layer's error reaches the outputs. It is measured if it is unset.
std::vector<LayerOption> loss_curve(const PruningPlan& plan, const PlannedLayer& layer,
                                    const Masks& masks, LayerFit& fit, const auto& run,
                                    std::optional<double>& reach) {
    Projection projection(layer, plan.settings.pattern, Scope::layer, fit.mask());
    std::vector<LayerOption> curve{{present_share(layer, masks)}};
    const std::vector<double> shares = shares_to_try(layer, plan, curve[0].target);
    for (const double share : shares) {
        fit.prune(projection, share, Search::rough);
        const double error = fit.error();
        curve.push_back({share, 0, std::max(error, curve.back().loss)});
        const bool due = share == shares.back() || (share >= share_to_run && error >= error_to_run);
        if (!reach && due && error > 0) reach = run() / error;
    }
    for (LayerOption& option : curve) option.loss *= reach.value_or(0);
    return curve;
}

}  // namespace

BundleWorths survey_bundles(const RefitJob& job, const PruningPlan& plan, const Graph& graph,
                            const Masks& masks) {
    const std::vector<bool> chosen = layers_to_survey(plan);
    if (std::ranges::count(chosen, true) == 0) return {};
    ChannelLosses losses;
    fit_each(job, plan, chosen, graph, masks, [&](std::size_t i, LayerFit& fit, const auto& run) {
        losses[plan.layers[i].weight] = channel_losses(plan.layers[i], fit, run);
    });
    std::map<std::string, double> macs;
    for (const LayerSummary& layer : summarize(graph, job.samples.data().input_shapes(1)))
        macs[layer.name] = static_cast<double>(layer.macs);
    BundleWorths worths(plan.channels.kept_because.size());
    for (const Family& family : plan.families) {
        for (const Bundle& bundle : family.bundles) {
            double loss = 0;
            double saved = 1;
            for (const WeightSlice& row : bundle.rows) {
                const PlannedLayer& layer = plan.layers[row.layer];
                saved += macs[layer.name] / static_cast<double>(layer.outputs);
            }
            for (const WeightSlice& column : bundle.columns) {
                const PlannedLayer& layer = plan.layers[column.layer];
                loss += losses.at(layer.weight)[column.index];
                saved += macs[layer.name] / static_cast<double>(layer.inputs);
            }
            worths[bundle.number] = loss / saved;
        }
    }
    return worths;
}

LossCurves survey(const RefitJob& job, const PruningPlan& plan, const std::vector<bool>& chosen,
                  const Graph& graph, const Masks& masks) {
    LossCurves curves;
    fit_each(job, plan, chosen, graph, masks, [&](std::size_t i, LayerFit& fit, const auto& run) {
        std::optional<double> reach;
        curves[plan.layers[i].name] = loss_curve(plan, plan.layers[i], masks, fit, run, reach);
    });
    return curves;
}

Survey survey_plans(const RefitJob& job, const std::vector<PruningPlan>& plans, const Graph& graph,
                    const Masks& masks) {
    const auto filters = std::ranges::find_if(plans, &PruningPlan::removes_filters);
    const std::size_t count = plans.at(0).layers.size();
    const std::vector<bool> readers =
        filters != plans.end() ? layers_to_survey(*filters) : std::vector<bool>(count);
    const auto gets_zeros = [](const PruningPlan& plan, std::size_t layer) {
        return !plan.removes_filters() && plan.layers[layer].pruned();
    };
    std::vector<bool> chosen = readers;
    for (const PruningPlan& plan : plans) {
        for (std::size_t i = 0; i < count; ++i) chosen[i] = chosen[i] || gets_zeros(plan, i);
    }
    Survey found{std::vector<LossCurves>(plans.size())};
    fit_each(job, plans[0], chosen, graph, masks,
             [&](std::size_t i, LayerFit& fit, const auto& run) {
                 const PlannedLayer& layer = plans[0].layers[i];
                 std::optional<double> reach;
                 for (std::size_t p = 0; p < plans.size(); ++p) {
                     if (!gets_zeros(plans[p], i)) continue;
                     found.curves[p][layer.name] =
                         loss_curve(plans[p], plans[p].layers[i], masks, fit, run, reach);
                     fit.restart(mask_or_live(layer, masks));
                 }
                 if (readers[i]) found.channels[layer.weight] = channel_losses(layer, fit, run);
             });
    return found;
}

double loss_at(const std::vector<LayerOption>& curve, double share) {
    const auto above = std::ranges::lower_bound(curve, share, {}, &LayerOption::target);
    if (above == curve.begin()) return 0;
    if (above == curve.end()) return curve.back().loss;
    const LayerOption& below = above[-1];
    const double along = (share - below.target) / (above->target - below.target);
    // A layer's error grows as about this power of its share.
    constexpr double power = 5;
    return std::pow(
        std::lerp(std::pow(below.loss, 1 / power), std::pow(above->loss, 1 / power), along), power);
}

std::vector<LayerTarget> choose_shares(const RefitJob& job, const PruningPlan& plan,
                                       const Graph& graph, const Masks& masks) {
    if (plan.removes_filters()) return {};
    const std::vector<bool> chosen = layers_to_survey(plan);
    std::vector<LayerTarget> shares;
    std::vector<SizedLayer> sized;
    LossCurves curves;
    if (std::ranges::count(chosen, true) > 0) curves = survey(job, plan, chosen, graph, masks);
    for (std::size_t i = 0; i < plan.layers.size(); ++i) {
        const PlannedLayer& layer = plan.layers[i];
        if (chosen[i]) sized.push_back({layer.weights(), curves.at(layer.name)});
    }
    const std::vector<double> best = cheapest_shares(sized, plan.settings.target);
    for (std::size_t i = 0, next = 0; i < plan.layers.size(); ++i) {
        const PlannedLayer& layer = plan.layers[i];
        if (!layer.pruned()) continue;
        shares.push_back({layer.name, chosen[i] ? best[next++]
                                                : layer.own_target.value_or(plan.settings.target)});
    }
    return shares;
}

}  // namespace espalier
