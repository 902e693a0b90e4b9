// All that a run has done so far: what a checkpoint holds.
#pragma once

#include "kernels_cl/train/conv/tuning.h"
#include "sparsity/pruning/steps.h"
#include "trainer/score/scores.h"
#include "trainer/step/moments.h"

namespace espalier {

/// `sparsity`, here and below, is over the layers that the latest pruning stage counts towards its
/// target; before any such stage, over all convolutions and linear layers.
struct EpochRecord {
    std::int64_t stage = 0;
    /// From 1. Epoch 0 is the model as it came, measured when the very first stage prunes.
    std::int64_t epoch = 0;
    std::int64_t iteration = 0;
    /// The mean since the last test; NaN if nothing was trained.
    double loss = 0;
    double rate = 0;
    Scores scores;
    double sparsity = 0;
};

/// The mean loss of the `updates` that end at `iteration`.
struct LossPoint {
    std::int64_t stage = 0;
    std::int64_t iteration = 0;
    std::int64_t updates = 0;
    double loss = 0;
};

struct StepRecord {
    std::int64_t stage = 0;
    PruningStep step;
};

struct StageResult {
    Scores scores;
    double sparsity = 0;
    double images_per_second = 0;
    /// Why the sparsity target was missed; empty if it was not.
    std::string shortfall;
    std::vector<std::string> nearly_empty_layers;
};

/// What a stage that refits settles as it begins.
struct RefitProgress {
    /// The model that it found, with its channels in their new order.
    Graph source;
    std::vector<LayerTarget> shares;
};

/// What `lr: auto` settles as its stage begins: the stage's `lr` and `rate_scales`.
struct FoundRate {
    double lr = 0;
    std::map<std::string, double> scales;
};

/// How far the current stage has come. Each stage starts from the default.
struct StageProgress {
    std::int64_t iteration = 0;
    PruningProgress pruning;
    Moments moments;
    /// Since the last test.
    double loss_sum = 0;
    /// Spent on updates, with the learner's waking from a rest, and not on testing or saving.
    double seconds = 0;
    std::optional<RefitProgress> refit;
    std::optional<FoundRate> rate;
};

struct TrainingState {
    Graph graph;
    Masks masks;
    /// Of the data that it has trained on, and of the weights that it began with.
    std::uint64_t data_fingerprint = 0;
    std::uint64_t start_fingerprint = 0;
    /// One for each finished stage, so its size is the index of the current one.
    std::vector<StageResult> results;
    StageProgress progress;
    std::vector<EpochRecord> history;
    /// The model as the first stage that prunes or has a teacher found it. Kept only in a run that
    /// has a teacher or no targets, that removes filters, or whose job `keeps_unpruned`.
    std::optional<Graph> unpruned;
    /// At most a few hundred points a stage.
    std::vector<LossPoint> losses;
    std::vector<StepRecord> steps;
    /// For the stage that has a budget, once it has begun.
    std::optional<std::vector<LayerTarget>> chosen_targets;
    /// As it was when the run began, so that tuning again does not change a run that resumes.
    TrainingTuning tuning;
    /// Once a stage has made `graph` int8: the model as that stage found it.
    std::optional<Graph> before_int8;

    const Graph& float_graph() const { return before_int8 ? *before_int8 : graph; }
};

}  // namespace espalier
