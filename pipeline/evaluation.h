// What `eval` measures, made ready before any device is opened.
#pragma once

#include "pipeline/model_and_data.h"

namespace espalier {

struct EvaluationPlan {
    Graph graph;
    Dataset test;
    /// The config's `model.from`, where there are no targets or every stage matches it.
    std::optional<Graph> unpruned;
    std::vector<std::string> warnings;
};

/// If `file` is the config's own `model.from`, the config says whatever `file` leaves out.
ModelFile completed_by(const Config& config, ModelFile file);

/// What a model is compared with, where the data has no targets.
enum class Reference { config_model, itself };

/// Throws InputError, also if there is nothing to score the model against.
EvaluationPlan plan_evaluation(const ModelFile& file, const Config& config,
                               Reference reference = Reference::config_model);

}  // namespace espalier
