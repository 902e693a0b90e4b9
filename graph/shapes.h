// Shape inference, which is also what decides whether a graph is valid.
#pragma once

#include "graph/graph.h"

namespace espalier {

/// The shape of every tensor, by name.
using Shapes = std::map<std::string, Shape>;

/// The output's shape, given those of the node's inputs. Throws InputError if they do not fit.
Shape output_shape(const Operator& op, const std::vector<Shape>& inputs);

/// Takes a shape for each of the graph's inputs. Throws InputError naming the layer that misfits.
Shapes infer_shapes(const Graph& graph, const std::vector<Shape>& inputs);

/// The shapes that the model was made with. Throws InputError if one has a free size.
std::vector<Shape> native_input_shapes(const Graph& graph);

/// The same, for that many samples.
std::vector<Shape> inputs_at_batch(const Graph& graph, std::int64_t batch);

/// The same, with each free size set to a small one that the layers accept: for checks and counts
/// where any size will do. Throws InputError if there is none up to 1024.
std::vector<Shape> workable_input_shapes(const Graph& graph);

}  // namespace espalier
