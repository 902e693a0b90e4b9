// Runs a graph on a device: batch norm folded, bias and ReLU fused, zeros skipped, memory reused.
#pragma once

#include "graph/graph.h"
#include "kernels_cl/view.h"
#include "runtime/kernel_choice.h"

namespace espalier {

struct SessionOptions {
    /// Off, every layer runs dense: what the model would cost had it not been pruned.
    bool skip_zeros = true;
};

struct LayerTime {
    std::string name;
    std::string kernel;
    double ms = 0;
};

/// Weights go to the device once. Launches are bound again when the input shapes change.
class Session {
public:
    Session(Device& device, Graph graph, SessionOptions options = {});

    /// Returns once the outputs are on the host. Throws InputError if the inputs do not fit.
    std::vector<Tensor> run(const std::vector<Tensor>& inputs);

    /// Compiles and allocates for these shapes, as the first `run` on them otherwise does.
    void prepare(const std::vector<Shape>& inputs);

    /// Runs the layers once more on the last inputs, and returns the device's time for each that
    /// does any work.
    std::vector<LayerTime> profile();

private:
    struct Binder;

    /// A layer's weights on the device, in each form that some input size has called for.
    struct Constants {
        StoredWeights stored;
        Buffer bias;
        Buffer dense;
        std::map<ConvKernel, SparseWeights> sparse;
    };

    struct Plan {
        std::vector<Shape> input_shapes;
        std::vector<Shape> output_shapes;
        std::vector<Buffer> inputs;
        std::vector<Buffer> outputs;
        std::vector<Launch> launches;
        /// The node of each launch.
        std::vector<std::string> layers;
    };

    Operand constant_operand(const std::string& name);

    Device& device_;
    Graph graph_;
    SessionOptions options_;
    std::map<std::string, Constants> constants_;
    /// The constants that are used as they are, by name.
    std::map<std::string, Buffer> operands_;
    Plan plan_;
};

}  // namespace espalier
