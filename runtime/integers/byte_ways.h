// For each tensor of an int8 model that can be made in bytes, the step that would make it.
#pragma once

#include "runtime/integers/byte_steps.h"

namespace espalier {

/// A step's `inputs` are tensors of the graph, and it has no `output`. A `copy` with no parts
/// leaves the bytes as they are.
std::map<std::string, ByteStep> find_byte_ways(const Graph& graph, const Shapes& shapes,
                                               const IntegerLayers& integers);

}  // namespace espalier
