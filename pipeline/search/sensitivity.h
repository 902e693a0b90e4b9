// `sensitivity`: what pruning each layer alone, with no training, costs and gains.
#pragma once

#include "pipeline/command_observer.h"
#include "pipeline/model/evaluation.h"
#include "pipeline/search/trials.h"
#include "trainer/score/scores.h"

namespace espalier {

struct SensitivityOptions {
    /// In place of that of the config's first stage that prunes.
    std::optional<Pattern> pattern;
    /// Empty for some that suit the pattern.
    std::vector<double> sparsities;
    std::int64_t samples = 0;
    Target board;
};

struct Sensitivity {
    struct Level {
        /// As asked for, and as the layer came out: its zeros or, under `filters`, its filters
        /// removed.
        double target = 0;
        double sparsity = 0;
        Scores scores;
        double gain_ms = 0;
    };
    struct Layer {
        std::string name;
        std::int64_t weights = 0;
        std::vector<Level> levels;
    };

    const Metric* metric = nullptr;
    Pattern pattern;
    /// 0 if only the config's command scored the models.
    std::int64_t samples = 0;
    std::string board;
    Shape shape;
    /// Of the model as it is.
    double score = 0;
    double ms = 0;
    std::vector<Layer> layers;

    double loss_at(const Level& level) const {
        return metric->loss(score, metric->of(level.scores).value());
    }
};

/// Throws InputError if no layer can be pruned in that pattern.
Sensitivity measure_sensitivity(const EvaluationPlan& plan, const Config& config,
                                const SensitivityOptions& options, Engine& engine,
                                CommandObserver& observer);

}  // namespace espalier
