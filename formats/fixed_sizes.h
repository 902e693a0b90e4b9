// What a model's metadata says about the sizes, other than the batch's, that its files declare.
// Espalier itself runs any size that the layers accept.
#pragma once

#include "graph/graph.h"

namespace espalier {

inline constexpr const char* sizes_key = "espalier.sizes";
/// The file that the model came from had no free size.
inline constexpr const char* sizes_fixed_in_source = "fixed_in_source";
/// Nor has any that is written from it.
inline constexpr const char* sizes_pinned = "pinned";

inline bool has_sizes(const Graph& graph, std::string_view state) {
    return graph.metadata.contains(sizes_key) && graph.metadata.at(sizes_key) == state;
}

}  // namespace espalier
