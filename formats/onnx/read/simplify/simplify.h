// Undoes the habits of other exporters. The graph computes the same, under the same input and
// output names.
#pragma once

#include "graph/sharing.h"

namespace espalier::onnx_format {

/// Drops what is unused, cancels transposes, and makes a bias of each constant that is added, one
/// value a channel, straight after a layer without one. `inputs` are any shapes that the graph
/// takes.
void simplify(Graph& graph, const std::vector<Shape>& inputs);

/// Moves each transpose down past the layers that can work in either order of axes, until it meets
/// its inverse or a linear layer. Changes nothing if that would leave more of them.
void cancel_transposes(Graph& graph, const std::vector<Shape>& inputs);

/// Exporters store equal tensors once, such as the ones and zeros of batch norms that have not
/// trained. Those are no shared weights, so this takes them out of `copies`.
void forget_chance_copies(const Graph& graph, Copies& copies);

}  // namespace espalier::onnx_format
