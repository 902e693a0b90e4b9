// Evens out the channels of activations, before they are rounded.
//
// An activation has one grid, so a channel with a narrow range gets few of its levels. Where only
// ReLUs and max pools lie between two convolutions, the first can multiply a channel and the second
// divide it again. The first has a scale for each filter, so that costs it nothing.
#pragma once

#include "graph/graph.h"

namespace espalier {

/// Each with its bias.
void multiply_filters(Graph& graph, const Node& conv, const std::vector<float>& factors);

/// By tensor: the largest magnitude in each channel.
using Reaches = std::map<std::string, std::vector<float>>;

/// The activations whose channels can be multiplied so, and gain by it: those in large maps, and
/// those before or after a depthwise layer.
std::vector<std::string> tensors_to_balance(const Graph& graph, const std::vector<Shape>& inputs);

void widen_reaches(std::vector<float>& reaches, const Tensor& batch);

/// The outputs are the same for any input that stays within the reaches. A zero stays zero.
Graph balanced(Graph graph, const Reaches& reaches);

}  // namespace espalier
