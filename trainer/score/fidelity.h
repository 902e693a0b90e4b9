// How closely a model follows the one that it was made from. This needs no labels.
//
// Decisions kept: the share of the source's classes that the model still gives. Where a sample has
// many, as a mask does, the share is taken for each class and then averaged, so that the background
// cannot outvote a small object.
//
// Agreement: 1 - |y - t| / |t - mean of t| in the Euclidean norm, or 0 if that is less, where the
// mean of each element is over the samples. No model that ignores its input scores above 0. The
// parts that a last Concat joins are scored apart, as they may differ in scale. A detector's boxes
// count only at the anchors where the source finds something.
#pragma once

#include "base/observer.h"
#include "data/batches/dataset.h"
#include "engine/engine.h"
#include "graph/graph.h"
#include "trainer/score/scores.h"
#include "trainer/settings.h"

namespace espalier {

/// Each score is that of the worst output.
struct Fidelity {
    std::optional<Score> decisions_kept;
    Score agreement;
    /// Of the outputs whose decisions are unknown, if there are any.
    std::optional<Score> undecided_agreement;
    /// Of the outputs that are only guessed to hold classes.
    std::optional<Score> guessed_agreement;
    /// The mean IoU with the source's decisions, over its classes. Where one class fills the data,
    /// a model can keep most decisions by always giving that; this is then under a half.
    double overlap = 1;
    /// An output that the source gives one class throughout, so that keeping it shows nothing.
    std::optional<std::string> one_class_output;
    /// An output of the source is the same for every sample. Its error is then set against the
    /// spread of its values, or against their size if they have none.
    bool samples_alike = false;

    bool decisions_tell_all() const { return !undecided_agreement && !one_class_output; }
};

/// `task` serves where the data has no targets to show what the outputs are.
Fidelity measure_fidelity(Engine& engine, const Graph& graph, const Graph& source,
                          const Dataset& data, std::optional<Task> task,
                          Observer& observer = unobserved);

}  // namespace espalier
