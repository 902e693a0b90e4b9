// The training loop: updates, pruning steps, tests and checkpoints, stage after stage.
#pragma once

#include <filesystem>

#include "base/observer.h"
#include "data/batches/dataset.h"
#include "trainer/detector/detector.h"
#include "trainer/loop/stage_plan.h"
#include "trainer/loop/state.h"
#include "trainer/ranks/ranks.h"
#include "trainer/step/step_profile.h"

namespace espalier {

class Device;

struct IterationReport {
    const Stage& stage;
    std::int64_t iteration;
    /// NaN if the stage does not train.
    double loss;
    double rate;
    double sparsity;
    double images_per_second;
};

/// The loop asks `stop_requested` after each iteration, and saves before it stops.
class TrainingObserver : public Observer {
public:
    virtual void iteration_done(const IterationReport&) {}
    /// After each test. Its record is the last of the state's `history`.
    virtual void epoch_done(const Stage&, const TrainingState&) {}
    /// Every `display_sparsity` iterations, with the state's weights up to date.
    virtual void sparsity_due(const Stage&, const TrainingState&) {}
};

struct TrainingJob {
    Device& device;
    const Dataset& train;
    const Dataset& test;
    const std::vector<Stage>& stages;
    std::uint64_t seed;
    std::filesystem::path checkpoints;
    /// Only the first of them saves checkpoints, and needs the functions below.
    Ranks& ranks = alone;
    double seconds_between_checkpoints = 60;
    /// As in `Followed`.
    std::optional<Task> task;
    std::optional<Detector> detector;
    /// Whether the caller needs the state's `unpruned`, even if no stage does.
    bool keeps_unpruned = false;
    /// Asked as the stage that has a budget begins.
    std::function<std::vector<LayerTarget>(const TrainingState&)> choose_targets;
    /// Asked as the first stage that `quantizes` begins. Its layers with weights keep their names.
    std::function<Graph(const Graph&)> quantize;
    /// If set, it is given the profile of each stage that trains, by index, as the stage ends.
    std::function<void(std::int64_t, StepProfile)> take_profile;
    /// Has every other rank `take_part` in the stage that the state is in.
    std::function<void(const TrainingState&)> call_others;

    /// Of this rank's part of a batch.
    std::vector<Shape> own_shapes(const StageSettings& settings) const {
        return train.input_shapes(ranks.part_of(settings.batch).samples);
    }
};

/// Whether each test compares the model with its unpruned self.
bool scores_agreement(const std::vector<Stage>& stages, const Dataset& test);

/// Takes `state` from wherever it is to the end of the last stage; the result does not depend on
/// where it was stopped on the way. Throws CheckFailure if training diverges, and Interrupted,
/// after a checkpoint, if the observer asks to stop.
void train(const TrainingJob& job, TrainingState& state, TrainingObserver& observer);

/// What a rank other than the first does in one stage. It throws as `train` does, at the same
/// point.
void take_part(const TrainingJob& job, TrainingState& state, TrainingObserver& observer);

}  // namespace espalier
