// A config made ready to run: its model and data loaded, and every check made that needs no device.
#pragma once

#include "boards/host.h"
#include "pipeline/config/config.h"
#include "sparsity/forecast.h"
#include "trainer/stages.h"

namespace espalier {

struct RunPlan {
    Config config;
    /// Before any training.
    Graph graph;
    Masks masks;
    /// Loaded if there are stages.
    std::optional<Dataset> train;
    /// Loaded if the config has data.
    std::optional<Dataset> test;
    std::vector<Stage> stages;
    /// One for each stage; set for those that prune.
    std::vector<std::optional<Forecast>> forecasts;
    TimingRequest timing;
    std::vector<std::string> warnings;
};

/// Throws InputError. A target that cannot be reached is left for `check_targets`.
RunPlan plan_run(Config config);

/// Throws InputError for a target that the forecast rules out. Under `preset: jacinto` that is no
/// error, and its message is returned as a warning.
std::vector<std::string> check_targets(const RunPlan& plan);

/// "run.yaml:19: stage 'prune' " and then `explanation`.
std::string about_pruning(const RunPlan& plan, std::size_t stage, std::string_view explanation);

/// Set if the model records another normalisation than the config's data has.
std::optional<std::string> normalization_warning(const Graph& graph, const Config& config);

/// One split of the config's data, checked against the model. Throws InputError.
Dataset load_data_for(const Graph& graph, const Config& config, Split split);

}  // namespace espalier
