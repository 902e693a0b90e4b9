// Binds the launches that take a batch to its loss and the gradient of every parameter.
#pragma once

#include "kernels_cl/train/conv/tuning.h"
#include "kernels_cl/train/layers.h"
#include "kernels_cl/train/losses.h"
#include "trainer/step/annealing.h"
#include "trainer/step/parameters.h"
#include "trainer/step/pass_launch.h"

namespace espalier {

/// One output's part in the loss.
struct LossTerm {
    Shape shape;
    LossBuffers buffers;
    /// Its targets are a teacher's, and not the data's.
    bool taught = false;
    /// Of the whole loss.
    double share = 1;
};

/// A parameter's gradient is whole once so many launches have run.
struct FinishedGradient {
    std::string name;
    std::size_t launches;
};

struct Passes {
    std::vector<Buffer> inputs;
    /// One for each output, or two under `distill`; the loss is their sum.
    std::vector<LossTerm> terms;
    /// One integer, from which dropout draws; empty if nothing does.
    Buffer seed;
    /// If any median is soft.
    std::optional<Annealing> annealing;
    /// Forward, the loss, then backward.
    std::vector<PassLaunch> launches;
    std::size_t first_backward = 0;
    /// In the order in which that happens.
    std::vector<FinishedGradient> gradients;
};

/// `graph` comes from `graph_for_loss`. The launches suit only those `masks`. Throws InputError.
Passes bind_passes(Device& device, const Graph& graph, const std::vector<Shape>& inputs,
                   const StageSettings& settings, const Selection& selection,
                   const Parameters& parameters, const Masks& masks, const TrainingTuning& tuning,
                   const BatchPart& part);

}  // namespace espalier
