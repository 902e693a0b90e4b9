// What `eval` measures, made ready before any device is opened.
#pragma once

#include "pipeline/model/model_and_data.h"
#include "trainer/score/evaluate.h"

namespace espalier {

struct EvaluationPlan {
    Graph graph;
    /// Unset if only the config's command scores the model.
    std::optional<Dataset> test;
    /// The config's `model.from`, if the model can be compared with it.
    std::optional<Graph> unpruned;
    std::vector<std::string> warnings;
    std::optional<Task> task;
    /// Not if training on targets may have moved the outputs.
    bool scores_agreement = true;
    std::optional<Detector> detector;

    Followed followed() const {
        return {unpruned ? &*unpruned : nullptr, task, scores_agreement, detector};
    }
};

/// If `file` is the config's own `model.from`, the config says whatever `file` leaves out.
ModelFile completed_by(const Config& config, ModelFile file);

/// What a model is compared with, where the data has no targets.
enum class Reference { config_model, itself };

/// Throws InputError, also if there is nothing to score the model against.
EvaluationPlan plan_evaluation(const ModelFile& file, const Config& config,
                               Reference reference = Reference::config_model);

/// If the model is a detector: says how it is read, and tries that. Throws InputError.
void announce_detector(const EvaluationPlan& plan, const Config& config, Engine& engine,
                       Observer& observer);

}  // namespace espalier
