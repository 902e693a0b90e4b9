// Scores a model, with the runtime that will also run the exported file.
#pragma once

#include "data/batches/dataset.h"
#include "graph/graph.h"
#include "kernels_cl/device/device.h"
#include "trainer/score/fidelity.h"

namespace espalier {

/// Throws InputError unless `graph` takes the data's samples and its output suits their targets.
/// From then on the data refuses a label that the model has no logit for.
void check_data(const Graph& graph, Dataset& data);

/// The one that a model is judged by: the data's own if it has targets, then `decisions_kept`, then
/// `agreement`. Null if there are no scores.
const Metric* leading_metric(const Scores& scores);

/// Those that the data's targets allow. The first of equal logits wins.
Scores evaluate(Device& device, const Graph& graph, const Dataset& data);

/// `scores`, with those that compare the model with its source.
Scores with_fidelity(Scores scores, const Fidelity& fidelity);

}  // namespace espalier
