// Learns, before a stage refits, what each share of zeros in each layer would cost the task.
//
// A rough fit gives the layer's own error at every share. At one of them the whole model is run,
// which shows how much of that error reaches the outputs.
#pragma once

#include "sparsity/allocation.h"
#include "sparsity/pruning/filters.h"
#include "trainer/refit/fitter.h"

namespace espalier {

/// By layer: options from its present share to its deepest, with no gains. The losses never fall.
using LossCurves = std::map<std::string, std::vector<LayerOption>>;

/// For the layers that are `chosen` among the plan's, which does not remove filters.
LossCurves survey(const RefitJob& job, const PruningPlan& plan, const std::vector<bool>& chosen,
                  const Graph& graph, const Masks& masks);

/// By weight: what the outputs would lose by each input channel of a group.
using ChannelLosses = std::map<std::string, std::vector<double>>;

struct Survey {
    /// One for each plan, of the layers that it prunes; empty under `filters`.
    std::vector<LossCurves> curves;
    /// For the plan that removes filters, unless the layers that read them cannot be surveyed.
    ChannelLosses channels;
};

/// Several plans for one model, in one pass over the samples.
Survey survey_plans(const RefitJob& job, const std::vector<PruningPlan>& plans, const Graph& graph,
                    const Masks& masks);

/// For a plan that removes filters: what each bundle's loss would be, over the multiply-adds that
/// it takes. It is empty if the layers that read them are not surveyed.
BundleWorths survey_bundles(const RefitJob& job, const PruningPlan& plan, const Graph& graph,
                            const Masks& masks);

/// The loss at any share.
double loss_at(const std::vector<LayerOption>& curve, double share);

/// A share for each layer that is pruned. At global scope, those with no target of their own are
/// surveyed, and meet the plan's together at the least loss.
std::vector<LayerTarget> choose_shares(const RefitJob& job, const PruningPlan& plan,
                                       const Graph& graph, const Masks& masks);

}  // namespace espalier
