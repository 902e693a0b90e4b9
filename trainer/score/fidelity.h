// How closely a model follows the one that it was made from. This needs no labels.
//
// Decisions kept: the share of the source's classes that the model still gives. Where a sample has
// many, as a mask does, the share is taken for each class and then averaged, so that the background
// cannot outvote a small object. For a detector it is the share of the source's boxes.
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
#include "trainer/detector/detector.h"
#include "trainer/score/batches.h"
#include "trainer/score/kept_boxes.h"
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

    /// For a detector. If its source finds nothing, it has counts and no scores.
    std::optional<BoxCounts> boxes;
    std::optional<Score> new_boxes;

    bool has_too_few_boxes() const { return boxes && boxes->source < fewest_boxes; }

    /// Whether `decisions_kept` is the better guide to what a change costs.
    bool decisions_lead() const {
        return boxes ? !has_too_few_boxes() : !undecided_agreement && !one_class_output;
    }
};

/// Is shown each batch, with the outputs of `without_indices` of the source and of the model.
using ComparisonVisitor = std::function<void(
    const Batch&, BatchShare, const std::vector<Tensor>& source, const std::vector<Tensor>& model)>;

/// The model that another should still behave like, and what the outputs of both mean.
struct Followed {
    /// Null for none.
    const Graph* source = nullptr;
    /// Serves where the data has no targets to show what the outputs are.
    std::optional<Task> task;
    /// Not after training on targets, which may move the outputs as far as it likes.
    bool scores_agreement = true;
    /// Needed if the data's targets are boxes, even with no source.
    std::optional<Detector> detector;
    ComparisonVisitor visit;
};

/// What the outputs hold, by the data's targets or else by `followed`.
std::optional<Task> task_of(const Followed& followed, const Dataset& data);

/// `followed` has a source.
Fidelity measure_fidelity(Engine& engine, const Graph& graph, const Dataset& data,
                          const Followed& followed, Observer& observer = unobserved);

}  // namespace espalier
