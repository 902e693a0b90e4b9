// A network in training on a device, at one batch size.
#pragma once

#include "data/dataset.h"
#include "trainer/passes.h"

namespace espalier {

/// What a teacher gives for a tensor, and the factor on the mean distance from that.
struct Goal {
    Tensor values;
    double weight = 1;
};

class Learner {
public:
    /// `inputs` include the batch axis. It only binds: `start` comes before any other use.
    Learner(Device& device, const Graph& graph, const std::vector<Shape>& inputs,
            const StageSettings& settings);

    void start(const Graph& graph, const Masks& masks, const Moments& moments = {});

    /// Gives soft medians the softness of that iteration, for the batches that follow.
    void anneal(std::int64_t iteration, std::int64_t iterations);

    /// Adds a batch's gradient to those since the last update. `seed` decides what dropout drops.
    /// With a teacher there is a goal for each output of `graph_for_loss`.
    void present(const Batch& batch, std::uint64_t seed = 0, const std::vector<Goal>& goals = {});

    /// Makes the update that follows `iteration` earlier ones in a stage of `iterations`, and
    /// returns the mean loss of its batches. They go in and that comes out; all else stays on the
    /// device.
    double update(std::int64_t iteration, std::int64_t iterations);

    Parameters& parameters() { return parameters_; }
    const Passes& passes() const { return passes_; }

private:
    Learner(Device& device, const Graph& trained, const std::vector<Shape>& inputs,
            const StageSettings& settings, const Selection& selection);

    void write_targets(const Batch& batch, const std::vector<Goal>& goals);
    double read_loss();

    Device& device_;
    Loss loss_;
    OptimizerSettings optimizer_;
    Parameters parameters_;
    Passes passes_;
    /// Since the last update.
    std::int64_t batches_ = 0;
    double loss_sum_ = 0;
};

}  // namespace espalier
