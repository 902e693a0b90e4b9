// A network in training on a device, at one batch size.
#pragma once

#include "data/dataset.h"
#include "trainer/passes.h"
#include "trainer/settings.h"

namespace espalier {

class Learner {
public:
    /// `input` includes the batch axis. It starts from the graph's weights, with no moments.
    Learner(Device& device, const Graph& graph, const Masks& masks, const Shape& input,
            OptimizerSettings optimizer);

    /// Makes the update that follows `iteration` earlier ones in a stage of `iterations`, and
    /// returns the loss before it. The batch goes in and the loss comes out; all else stays on the
    /// device.
    float step(const Batch& batch, std::int64_t iteration, std::int64_t iterations);

    Parameters& parameters() { return parameters_; }
    const Passes& passes() const { return passes_; }

private:
    Device& device_;
    OptimizerSettings optimizer_;
    Parameters parameters_;
    Passes passes_;
};

/// Throws whatever a Learner would, but without touching the memory that it would fill. If the
/// device has too little, the message gives a batch that fits.
void check_trainable(Device& device, const Graph& graph, const Shape& input,
                     const OptimizerSettings& optimizer);

}  // namespace espalier
