// The order in which a stage refits its layers, and what must be computed for each. It depends only
// on shapes.
//
// Two models run side by side: the *source*, as the stage found it, and the *model*, as it has been
// refitted so far. Each layer takes one pass over the samples. A pass starts from the tensors that
// the last one left on disk, where there was room for them, and otherwise from the samples.
#pragma once

#include "graph/shapes.h"
#include "sparsity/pruning/plan.h"
#include "trainer/refit/samples.h"

namespace espalier {

/// What one of the two computes in a pass.
struct Cut {
    std::vector<std::string> wanted;
    /// All that later passes need of what has been computed, and will not change.
    std::vector<std::string> stored;
};

/// The turn of one weight.
struct Turn {
    /// Among the plan's layers.
    std::size_t layer = 0;
    /// The nodes that have the weight.
    std::vector<Node> users;
    /// The bias, or else the mean of the batch norm that follows. Empty if neither is its own.
    std::string offset;
    /// What its output is added to, if that is refitted first. The layer then mends that too.
    std::string shortcut;

    Cut source;
    Cut model;
    /// Those that it takes, those of them that are stored, and the patches from each sample.
    std::int64_t batches = 0;
    std::int64_t stored_batches = 0;
    std::int64_t places = 0;
};

struct Route {
    Shapes shapes;
    /// The layers that are pruned, and those that come after any.
    std::vector<Turn> turns;
    /// The most that is on disk at once.
    std::int64_t stored_bytes = 0;
};

/// `inputs` are the shapes of one batch.
Route plan_route(const Graph& graph, const std::vector<Shape>& inputs, const PruningPlan& plan,
                 const Sampling& sampling);

/// The same for a survey, which runs only the source, on fewer samples, and only for the layers
/// that are `chosen` among the plan's.
Route plan_survey_route(const Graph& graph, const std::vector<Shape>& inputs,
                        const PruningPlan& plan, const std::vector<bool>& chosen,
                        Sampling sampling);

/// Those among the plan's layers whose shares of its target are chosen by a survey; or under
/// `filters`, those that read the channels that may go.
std::vector<bool> layers_to_survey(const PruningPlan& plan);

/// One for each weight, though those before the first pruned layer are left as they are.
std::int64_t refit_iterations(const Graph& graph);

/// The part of `graph` that makes `outputs`, from its inputs or else from those tensors that are
/// `given`. No output is one of either.
Graph part_of(const Graph& graph, const Shapes& shapes, const std::vector<std::string>& given,
              const std::vector<std::string>& outputs);

}  // namespace espalier
