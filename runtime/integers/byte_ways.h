// For each tensor of an int8 model that can be made in bytes, the step that would make it.
#pragma once

#include "runtime/integers/byte_steps.h"

namespace espalier {

struct ByteWays {
    /// By tensor. A step's `inputs` are tensors of the graph, and it has no `output`. A `copy` with
    /// no parts leaves the bytes as they are.
    std::map<std::string, ByteStep> steps;
    /// For each node, by name: why it would run in floats, if it did.
    std::map<std::string, std::string> obstacles;
};

ByteWays find_byte_ways(const Graph& graph, const Shapes& shapes, const IntegerLayers& integers);

}  // namespace espalier
