#include "trainer/refit/survey.h"

#include <algorithm>
#include <cmath>

#include "base/stopwatch.h"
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
    const double deepest = deepest_share(layer, plan.settings.pattern);
    std::vector<double> shares;
    for (const double share : {0.15, 0.3, 0.5, 0.65, 0.78, 0.87, 0.94}) {
        if (share > present && share < deepest) shares.push_back(share);
    }
    if (deepest > present) shares.push_back(deepest);
    return shares;
}

}  // namespace

LossCurves survey(const RefitJob& job, const PruningPlan& plan, const std::vector<bool>& chosen,
                  const Graph& graph, const Masks& masks) {
    const Sampling& sampling = job.samples.sampling();
    const Dataset& data = job.samples.data();
    const Distortion distortion(job.device, graph, data, distortion_samples);
    Fitter fitter(
        job, plan,
        plan_survey_route(graph, data.input_shapes(sampling.batch), plan, chosen, sampling), graph,
        nullptr);
    constexpr double seconds_between_notes = 15;
    Stopwatch since_note;
    LossCurves curves;
    for (const Turn& turn : fitter.turns()) {
        const PlannedLayer& layer = plan.layers[turn.layer];
        LayerFit fit = at_place(place_of(turn.users[0]), [&] { return fitter.fit(turn, masks); });
        Projection projection(layer, plan.settings.pattern, Scope::layer, fit.mask());
        std::vector<LayerOption>& curve = curves[layer.name] = {{present_share(layer, masks)}};
        const std::vector<double> shares = shares_to_try(layer, plan, curve[0].target);
        std::optional<double> reach;
        for (const double share : shares) {
            fit.prune(projection, share, Search::rough);
            const double error = fit.error();
            curve.push_back({share, 0, std::max(error, curve.back().loss)});
            const bool due =
                share == shares.back() || (share >= share_to_run && error >= error_to_run);
            if (reach || !due || error == 0) continue;
            Graph trial = graph;
            adopt(fit, turn, trial);
            reach = distortion.of(trial) / error;
        }
        for (LayerOption& option : curve) option.loss *= reach.value_or(0);
        if (since_note.seconds() < seconds_between_notes) continue;
        job.observer.note(
            fmt::format("measured {} of {} layers", curves.size(), fitter.turns().size()));
        since_note = {};
    }
    return curves;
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
    const std::vector<bool> chosen = layers_to_survey(plan);
    std::vector<LayerTarget> shares;
    std::vector<SizedLayer> sized;
    LossCurves curves;
    if (std::ranges::count(chosen, true) > 0) {
        job.observer.note("measuring what each layer can spare");
        curves = survey(job, plan, chosen, graph, masks);
    }
    for (std::size_t i = 0; i < plan.layers.size(); ++i) {
        const PlannedLayer& layer = plan.layers[i];
        if (chosen[i]) sized.push_back({layer.weights(), curves.at(layer.name)});
    }
    const std::vector<double> best = cheapest_shares(sized, plan.settings.target);
    for (std::size_t i = 0, next = 0; i < plan.layers.size(); ++i) {
        const PlannedLayer& layer = plan.layers[i];
        if (!layer.pruned() || plan.removes_filters()) continue;
        shares.push_back({layer.name, chosen[i] ? best[next++]
                                                : layer.own_target.value_or(plan.settings.target)});
    }
    return shares;
}

}  // namespace espalier
