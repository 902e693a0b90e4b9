// A config made ready to run: its model and data loaded, and every check made that needs no device.
#pragma once

#include "boards/transport/board.h"
#include "pipeline/config/config.h"
#include "sparsity/forecast/forecast.h"
#include "trainer/loop/stages.h"

namespace espalier {

struct BudgetPlan {
    std::size_t stage = 0;
    /// Among the plan's.
    std::size_t board = 0;
    /// The stage will start with these shapes, and with as many zeros.
    Graph graph;
    Masks masks;
};

/// A stage will start with these shapes, and with as many zeros. Stages share what is the same.
struct ForecastStart {
    std::shared_ptr<const Graph> graph;
    Masks masks;
};

struct RunPlan {
    Config config;
    Quantization written_quantization;
    /// Before any training. Its inputs have the sizes that it was made with, or else the data's.
    Graph graph;
    Masks masks;
    /// The size of the user's file. Unset if the weights come from the seed.
    std::optional<std::uint64_t> source_bytes;
    /// The user's file, if it is quantized and `graph` has been taken back to floats.
    std::optional<Graph> quantized_source;
    /// Loaded if there are stages, or int8 to calibrate.
    std::optional<Dataset> train;
    /// Loaded if the config has data.
    std::optional<Dataset> test;
    /// Set if the model is scored as one.
    std::optional<Detector> detector;
    std::vector<Stage> stages;
    /// One for each stage; set for those that prune.
    std::vector<std::optional<Forecast>> forecasts;
    /// One for each stage.
    std::vector<ForecastStart> starts;
    /// With the limits and the command of the config in their profiles.
    std::vector<Target> boards;
    /// Set if a stage has a budget.
    std::optional<BudgetPlan> budget;
    std::vector<std::string> notes;
    std::vector<std::string> warnings;

    /// The model as it was loaded.
    const Graph& source() const { return quantized_source ? *quantized_source : graph; }

    /// The config before its int8 was suited to its boards: what a run's folder is known by.
    Config as_written() const;
};

/// A plan for a `forecast` goes without the weights and the data if they are not there, and so
/// cannot be run.
enum class Purpose { run, forecast };

/// `host` serves the boards that need one and name none. Throws InputError. A target that cannot be
/// reached is left for `check_targets`.
RunPlan plan_run(Config config, const std::string& host, Purpose purpose);

/// Throws InputError for a target that the forecast rules out. Under `preset: jacinto` that is no
/// error, and its message is returned as a warning.
std::vector<std::string> check_targets(const RunPlan& plan);

/// Whether any of the first so many `stages` does.
bool removes_filters(const RunPlan& plan, std::size_t stages);

/// "run.yaml:17: stage 'prune'", for `at_place`.
std::string place_of_stage(const Config& config, std::size_t stage);

/// "run.yaml:19: stage 'prune' " and then `explanation`.
std::string about_pruning(const RunPlan& plan, std::size_t stage, std::string_view explanation);

}  // namespace espalier
