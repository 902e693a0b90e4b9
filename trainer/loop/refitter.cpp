#include "trainer/loop/refitter.h"

#include <algorithm>
#include <utility>

#include "sparsity/pruning/filters.h"
#include "trainer/refit/channel_order.h"
#include "trainer/refit/survey.h"

namespace espalier {
namespace {

/// Returns the source.
const Graph& begin_refit(const RefitJob& job, const PruningPlan& plan, TrainingState& state) {
    if (state.progress.refit) return state.progress.refit->source;
    RefitProgress begun{state.graph};
    Masks masks = state.masks;
    // `match` compares inner channels with the teacher's, which must be put in the same order.
    const bool may_reorder = !state.unpruned || have_same_shapes(*state.unpruned, state.graph);
    const std::optional<Reordering> order =
        may_reorder ? order_for_pattern(job, plan, state.graph, masks) : std::nullopt;
    if (order) reorder_bundles(*order, begun.source, masks);
    begun.shares = choose_shares(job, plan, begun.source, masks);
    for (LayerTarget& share : begun.shares) job.ranks.follow_value(share.target);
    BundleWorths worths =
        plan.removes_filters() ? survey_bundles(job, plan, begun.source, masks) : BundleWorths{};
    job.ranks.follow(worths);

    if (order && state.unpruned) {
        Masks none;
        reorder_bundles(*order, *state.unpruned, none);
    }
    state.graph = begun.source;
    state.masks = std::move(masks);
    if (plan.removes_filters())
        mask_filters(plan, plan.settings.target, state.graph, state.masks, worths);
    return state.progress.refit.emplace(std::move(begun)).source;
}

}  // namespace

Refitter::Refitter(const RefitJob& job, const PruningPlan& plan, TrainingState& state)
    : settings_(job.settings),
      ranks_(job.ranks),
      plan_(plan),
      state_(state),
      fitter_(job, plan,
              plan_route(state.graph, job.samples.data().input_shapes(job.samples.sampling().batch),
                         plan, job.samples.sampling()),
              begin_refit(job, plan, state), &state.graph) {}

double Refitter::refit_next() {
    const std::vector<Turn>& turns = fitter_.turns();
    const std::int64_t index =
        state_.progress.iteration - (refit_iterations(state_.graph) - std::ssize(turns));
    if (index < 0) return 0;
    while (std::cmp_less(passed_, index)) fitter_.pass_over(turns[passed_++]);
    const Turn& turn = turns[passed_++];
    const PlannedLayer& layer = plan_.layers[turn.layer];
    const std::vector<LayerTarget>& shares = state_.progress.refit->shares;
    const auto share = std::ranges::find(shares, layer.name, &LayerTarget::layers);
    return at_place(place_of(turn.users[0]), [&] {
        LayerFit fit = fitter_.fit(turn, state_.masks);
        const bool prunes = share != shares.end() && share->target > 0;
        if (prunes) {
            Projection projection(layer, plan_.settings.pattern, plan_.settings.scope, fit.mask());
            fit.prune(projection, share->target,
                      settings_.uses(Ingredient::rising_penalty) ? Search::rising : Search::steady);
        }
        if (!prunes) fit.settle();
        const double error = fit.error();
        if (prunes || plan_.removes_filters() || settings_.uses(Ingredient::dense_layers))
            adopt(fit, turn, state_.graph, settings_);
        if (prunes) state_.masks[layer.weight] = fit.mask();
        // Every rank has solved the layer, and unlike devices round differently.
        if (prunes) ranks_.follow(state_.masks[layer.weight]);
        for (const std::string& name : {layer.weight, turn.offset}) {
            if (!name.empty()) ranks_.follow(state_.graph.constants.at(name).values);
        }
        return error;
    });
}

}  // namespace espalier
