// A model may ask to run in halves: floats of 16 bits. Only the wide shape's kernels have them, and
// the others run it in floats.
#pragma once

#include "graph/graph.h"
#include "graph/reference/reference.h"

namespace espalier {

inline constexpr const char* halves_key = "espalier.half";

/// The `relative_error` that a model's outputs may have in halves.
inline constexpr double half_tolerance = 2e-2;

/// An int8 model never does.
inline bool asks_for_halves(const Graph& graph) {
    const auto found = graph.metadata.find(halves_key);
    return graph.scales.empty() && found != graph.metadata.end() && found->second == "1";
}

inline double tolerance_of(const Graph& graph) {
    return asks_for_halves(graph) ? half_tolerance : reference_tolerance;
}

}  // namespace espalier
