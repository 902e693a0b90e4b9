// `pattern: filters`. A step masks whole channels, in the layers that make them and in those that
// read them. At the stage's end they are cut out, which changes no output.
#pragma once

#include "sparsity/pruning/plan.h"
#include "sparsity/tally.h"

namespace espalier {

/// For each of a plan's families, how many of its bundles go.
using Cuts = std::vector<std::int64_t>;

/// As far as the masks have gone.
Cuts cuts_made(const PruningPlan& plan, const Masks& masks);

/// After a step to `factor` from the cuts `made`, with each family as near to that factor as its
/// rounding allows. That is what a step does, unless the scope is global.
Cuts even_cuts(const PruningPlan& plan, const Cuts& made, double factor);

Tally tally_filters(const PruningPlan& plan, const Cuts& cuts);

/// The output channels that each of the plan's layers is left with.
std::vector<std::int64_t> channels_left(const PruningPlan& plan, const Cuts& cuts);

/// By the bundles' numbers. The least worth goes first, and those of all families compare.
using BundleWorths = std::vector<double>;

/// With no `worths`, it goes by the size of the weights.
void mask_filters(const PruningPlan& plan, double factor, Graph& graph, Masks& masks,
                  const BundleWorths& worths = {});

/// Makes the `cuts_made`. The plan no longer fits the graph after that.
void remove_masked_filters(const PruningPlan& plan, Graph& graph, Masks& masks);

}  // namespace espalier
