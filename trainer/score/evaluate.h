// Scores a model, with the runtime that will also run the exported file.
#pragma once

#include "base/observer.h"
#include "data/batches/dataset.h"
#include "engine/engine.h"
#include "graph/graph.h"
#include "trainer/score/fidelity.h"

namespace espalier {

/// Throws InputError unless `graph` takes the data's samples and its output suits their targets.
/// From then on the data refuses a label that the model has no logit for.
void check_data(const Graph& graph, Dataset& data);

/// The one that a model is judged by: the user's command, then the data's own if it has targets,
/// then `decisions_kept`, then `agreement`. Null if there are no scores.
const Metric* leading_metric(const Scores& scores);

/// Those that the data's targets allow. The first of equal logits wins. Boxes need `detector`.
Scores evaluate(Engine& engine, const Graph& graph, const Dataset& data,
                const std::optional<Detector>& detector = {}, Observer& observer = unobserved);

struct Assessment {
    Scores scores;
    /// Behind those of the scores that need no targets. Set if there was a source.
    std::optional<Fidelity> fidelity;
};

/// Every score that applies: against the data's targets, and against the source.
Assessment assess(Engine& engine, const Graph& graph, const Dataset& data, const Followed& followed,
                  Observer& observer = unobserved);

}  // namespace espalier
