// When each activation is written, and when it is last read.
#pragma once

#include "runtime/arena.h"
#include "runtime/steps.h"

namespace espalier {

/// Whether the step only gives its input another shape.
bool needs_no_launch(const Step& step, const Shapes& shapes);

struct Activations {
    std::vector<Life> lives;
    /// A tensor shares the life of the one that it is a mere reshape of.
    std::map<std::string, std::size_t> life_of;
};

Activations trace_lives(const Graph& graph, const Shapes& shapes, const std::vector<Step>& steps);

/// Makes halves of the tensors that every step round them can take so. The graph's inputs and
/// outputs stay floats.
void store_as_halves(const DeviceInfo& device, const Graph& graph, const Shapes& shapes,
                     const std::vector<Step>& steps, Activations& activations);

}  // namespace espalier
