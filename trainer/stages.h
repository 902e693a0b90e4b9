// The training loop: updates, pruning steps, tests and checkpoints, stage after stage.
#pragma once

#include <filesystem>

#include "data/dataset.h"
#include "trainer/settings.h"
#include "trainer/state.h"

namespace espalier {

/// A stage with its length known and its pruning planned.
struct Stage {
    StageSettings settings;
    /// An epoch drops its partial batch.
    std::int64_t iterations_per_epoch = 1;
    std::int64_t iterations = 0;
    std::optional<PruningPlan> pruning;

    /// For remedies that lengthen the stage in the unit that its settings use.
    std::optional<std::int64_t> epoch_length_if_used() const {
        return settings.epochs > 0 ? std::optional(iterations_per_epoch) : std::nullopt;
    }
};

/// Throws InputError if the batch, the loss, a layer's name or the sparsity settings do not fit.
/// `graph` has no free size. A stage that counts iterations can be planned, though not run, without
/// the number of training `samples`.
Stage plan_stage(const StageSettings& settings, const Graph& graph,
                 std::optional<std::int64_t> samples);

/// Throws whatever training on the device would, but without touching the memory that it would
/// fill. If the device has too little, the message gives a batch that fits.
void check_trainable(Device& device, const Graph& graph, const StageSettings& settings);

struct IterationReport {
    const Stage& stage;
    std::int64_t iteration;
    /// NaN if the stage does not train.
    double loss;
    double rate;
    double sparsity;
    double images_per_second;
};

/// How the loop reports, and is stopped.
class TrainingObserver {
public:
    virtual ~TrainingObserver() = default;
    virtual void iteration_done(const IterationReport& report) = 0;
    /// After each test. Its record is the last of `state.history`.
    virtual void epoch_done(const Stage& stage, const TrainingState& state) = 0;
    /// Every `display_sparsity` iterations, with the weights in `state` up to date.
    virtual void sparsity_due(const Stage& stage, const TrainingState& state) = 0;
    virtual bool stop_requested() = 0;
};

struct TrainingJob {
    Device& device;
    const Dataset& train;
    const Dataset& test;
    const std::vector<Stage>& stages;
    std::uint64_t seed;
    std::filesystem::path checkpoints;
    double seconds_between_checkpoints = 60;
};

/// Takes `state` from wherever it is to the end of the last stage; the result does not depend on
/// where it was stopped on the way. Throws CheckFailure if training diverges, and Interrupted,
/// after a checkpoint, if the observer asks to stop.
void train(const TrainingJob& job, TrainingState& state, TrainingObserver& observer);

}  // namespace espalier
