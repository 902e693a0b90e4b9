// Scores a model, with the runtime that will also run the exported file.
#pragma once

#include "data/dataset.h"
#include "graph/graph.h"
#include "kernels_cl/device.h"
#include "trainer/scores.h"

namespace espalier {

/// Throws InputError unless `graph` takes the data's samples and its output suits their targets.
/// From then on the data refuses a label that the model has no logit for.
void check_data(const Graph& graph, Dataset& data);

/// The one that a model is judged by on such data.
const Metric& own_metric(TargetKind targets);

/// Gives `agreement` if there is an `unpruned` model. The first of equal logits wins.
Scores evaluate(Device& device, const Graph& graph, const Dataset& data,
                const std::optional<Graph>& unpruned = std::nullopt);

}  // namespace espalier
