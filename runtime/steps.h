// Decides which nodes run inside the kernel of the one before them.
#pragma once

#include <optional>

#include "engine/device/device_info.h"
#include "engine/tensor/function.h"
#include "graph/shapes.h"
#include "runtime/integers/byte_steps.h"

namespace espalier {

/// The parts of an `Epilogue`, by name.
struct Ending {
    bool relu = false;
    std::string residual;
    std::optional<Function> activation;
    std::string slopes;
};

/// A node, and what it has absorbed.
struct Step {
    const Node* node;
    /// Those of the node, or of the depthwise convolution if there is one.
    std::vector<std::string> inputs;
    std::string output;
    Ending ending;
    /// The parts of `Neighbours`.
    const Node* depthwise = nullptr;
    Ending depthwise_ending;
    bool max_pool = false;
    /// The names of all the nodes absorbed.
    std::vector<std::string> fused;
    /// If it runs in bytes, this says how, and the inputs and the output are its own.
    const ByteStep* bytes = nullptr;
};

/// A convolution or linear layer absorbs the addition of a tensor that is ready, and then an
/// activation. A transposed one, or a batch norm, absorbs a ReLU. A convolution that runs in bands
/// also absorbs its `Neighbours`. The result points into `graph` and `bytes`.
std::vector<Step> inference_steps(const DeviceInfo& device, const Graph& graph,
                                  const Shapes& shapes, const ByteSteps& bytes);

/// The backward pass needs more of what lies between the nodes. So only a batch norm absorbs the
/// addition, and it or a layer with weights then absorbs a ReLU.
std::vector<Step> training_steps(const Graph& graph, const Shapes& shapes);

}  // namespace espalier
