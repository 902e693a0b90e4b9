// A network in training on a device, at one batch size.
#pragma once

#include "trainer/step/exchange.h"
#include "trainer/step/feed.h"

namespace espalier {

class Learner {
public:
    /// `inputs` include the batch axis. It only binds: `start` comes before any other use. It takes
    /// the tuning's methods, unless they are for another device. Among several `ranks`, it is given
    /// its own part of each of the settings' batches, and all make the same updates.
    Learner(Device& device, const Graph& graph, std::vector<Shape> inputs, StageSettings settings,
            const TrainingTuning& tuning = {}, Ranks& ranks = alone);

    void start(const Graph& graph, const Masks& masks, const Moments& moments = {});

    /// Takes new weights and masks for the same network, and chooses the kernels that suit them.
    void load(const Graph& graph, const Masks& masks);

    /// Only chooses the kernels.
    void bind(const Masks& masks);

    /// Between updates, frees the activations, which are most of its memory. The next batch takes
    /// them back, and no result changes.
    void rest();

    /// Gives soft medians the softness of that iteration, for the batches that follow.
    void anneal(std::int64_t iteration, std::int64_t iterations);

    /// Adds a batch's gradient to those since the last update. `seed` decides what dropout drops.
    /// A `teacher` makes a goal for each output of `graph_for_stage`.
    void present(const Batch& batch, std::uint64_t seed = 0, const GoalMaker& teacher = {});

    /// Queues the update that follows `iteration` earlier ones in a stage of `iterations`, and
    /// returns the mean loss of its batches. They go in and that comes out; all else stays on the
    /// device.
    double update(std::int64_t iteration, std::int64_t iterations);

    /// In place of the settings' `lr`.
    void set_rate(double rate) { settings_.optimizer.lr = rate; }

    Parameters& parameters() { return parameters_; }

    /// Those of one batch and an `idle_update`. Running them spoils batch norm's statistics.
    std::vector<PassLaunch> step_launches();

private:
    /// Bound again if it has rested.
    Passes& passes();

    Device& device_;
    Ranks& ranks_;
    std::vector<Shape> inputs_;
    StageSettings settings_;
    TrainingTuning tuning_;
    Selection selection_;
    /// From `graph_for_stage`, `without_values`.
    Graph network_;
    Parameters parameters_;
    /// Those that the kernels are chosen for.
    Masks masks_;
    double softness_left_ = 1;
    std::optional<Passes> passes_;
    std::optional<GradientExchange> exchange_;
    Feed feed_;
    /// Since the last update.
    std::int64_t batches_ = 0;
    double loss_sum_ = 0;
};

}  // namespace espalier
