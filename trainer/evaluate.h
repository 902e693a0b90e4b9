// A classifier's accuracy, measured with the runtime that will also run the exported model.
#pragma once

#include "data/dataset.h"
#include "graph/graph.h"
#include "kernels_cl/device.h"

namespace espalier {

/// The shape of a batch of the data's samples.
Shape batch_shape(const Dataset& data, std::int64_t batch);

/// Throws InputError unless `graph` takes the data's samples and has a logit for each of its
/// labels.
void check_classifier(const Graph& graph, const Dataset& data);

/// The fraction of samples whose largest logit is their label's. The first of equal logits wins.
double accuracy(Device& device, const Graph& graph, const Dataset& data);

}  // namespace espalier
