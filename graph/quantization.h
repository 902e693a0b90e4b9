// Models whose values are whole multiples of a scale. They are held and run as floats.
#pragma once

#include <optional>

#include "graph/graph.h"

namespace espalier {

/// Up to this, an integer can be told again from its product with a scale in float.
inline constexpr std::int32_t largest_bias_level = 1 << 22;

inline constexpr float lowest_int8_level = -128;

/// Whether it is a `Unary::quantize`.
bool rounds(const Node& node);

bool is_quantized(const Graph& graph);

/// The integers that input `input` of a layer with weights stands for, if it has `scales`, each
/// value is a multiple of its own, and they fit: a weight's into 8 bits.
std::optional<Tensor> levels_of(const Graph& graph, const Node& layer, std::size_t input);

/// Forgets the `scales` that have no `levels_of`, as after a rewrite.
void drop_stale_scales(Graph& graph);

/// The same weights as plain floats, with no activation rounded.
Graph without_quantization(Graph graph);

}  // namespace espalier
