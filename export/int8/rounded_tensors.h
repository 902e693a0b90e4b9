// Which activations an int8 model rounds.
#pragma once

#include "graph/graph.h"

namespace espalier {

struct RoundedTensors {
    /// Each activation on the way to a layer with weights, and the one that its grid comes from.
    /// One that only moves or picks the values of another, or that goes into a ReLU, has the
    /// other's.
    std::map<std::string, std::string> sources;
    /// The outputs of the convolutions that no layer with weights follows. They are rounded since a
    /// runtime has an integer kernel only for a convolution whose own output is.
    std::set<std::string> last;
};

RoundedTensors rounded_tensors(const Graph& graph);

}  // namespace espalier
