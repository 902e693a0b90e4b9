// The commands that read or write a config: compress, run, tune, eval, sensitivity and convert.
#pragma once

#include <variant>

#include "pipeline/commands/outcome.h"
#include "pipeline/commands/request.h"
#include "pipeline/model/recognition.h"
#include "pipeline/report/run_report.h"
#include "pipeline/run/estimate.h"
#include "pipeline/search/sensitivity.h"
#include "trainer/step/tuner.h"

namespace espalier {

struct CompressRequest {
    ModelRequest model;
    DataHints data;
    std::vector<std::string> overrides;
    std::optional<std::string> board;
    std::string host;
    std::optional<double> max_drop, speedup, budget_ms;
    double minutes = 20;
    std::optional<std::string> score;
    /// Empty for a folder under runs/.
    std::string out;
    bool resume = false;
    std::string device;
};

struct CompressOutcome {
    /// Its `search` is set.
    RunReport report;
    std::optional<Failure> failure;
};

/// Searches for the recipe that best meets the goal, and ends with a run of it and its pack.
CompressOutcome compress_command(const CompressRequest& request, CommandObserver& observer);
std::string json_of(const CompressOutcome& outcome);

struct RunRequest {
    ConfigRequest config;
    /// Empty for a folder under runs/.
    std::string out;
    bool dry_run = false;
    bool resume = false;
    bool profile = false;
    std::string host;
    std::string device;
};

/// What a run would do.
struct DryRun {
    std::vector<Stage> stages;
    /// One for each stage; set for those that prune.
    std::vector<std::optional<Forecast>> forecasts;
    ExportSettings exported;
    /// Unset if no stage trains, or there is no device.
    std::optional<RunEstimate> estimate;
    std::vector<std::string> notes;
    std::vector<std::string> warnings;
};

struct RunOutcome {
    std::variant<RunReport, DryRun> report;
    std::optional<Failure> failure;
};

/// Trains, prunes, exports and times. One that was cancelled goes on with `resume`.
RunOutcome run_command(const RunRequest& request, CommandObserver& observer);
std::string json_of(const RunOutcome& outcome);

struct TuneRequest {
    /// With no path, only CLBlast is tuned.
    ConfigRequest config;
    /// For CLBlast; unset, five if it has never been tuned.
    std::optional<double> minutes;
    std::string device;
};

struct TuneOutcome {
    std::string device;
    std::filesystem::path file;
    /// Set if CLBlast was tuned this time.
    std::optional<GemmTuning> gemm;
    std::vector<PassTrial> trials;
};

/// Chooses training's kernels by measurement, and remembers them in the cache folder.
TuneOutcome tune_command(const TuneRequest& request, CommandObserver& observer);
std::string json_of(const TuneOutcome& outcome);

struct EvalRequest {
    ModelRequest model;
    ConfigRequest config;
    EngineRequest engine;
    /// In place of a config's path.
    DataHints data;
};

struct EvalOutcome {
    Scores scores;
    /// 0 if only the config's command scored it.
    std::int64_t samples = 0;
    std::optional<Detector> detector;
    /// Set if a detector was compared with its source.
    std::optional<BoxCounts> boxes;
    /// With no labels, if the model makes decisions: see trainer/score/expected_drop.h.
    std::optional<Score> estimated_drop;
};

/// Scores a model on a config's test data, and by its command.
EvalOutcome eval_command(const EvalRequest& request, CommandObserver& observer);
std::string json_of(const EvalOutcome& outcome);

struct SensitivityRequest {
    ModelRequest model;
    ConfigRequest config;
    std::optional<std::string> pattern;
    std::vector<double> sparsities;
    std::int64_t samples = 2000;
    /// With no name, the one that the config's budget is for, or else its first.
    std::optional<std::string> board;
    std::string host;
    std::string device;
};

/// Finds what pruning each layer alone costs in score and gains in time.
Sensitivity sensitivity_command(const SensitivityRequest& request, CommandObserver& observer);
std::string json_of(const Sensitivity& outcome);

struct ConvertRequest {
    std::string solver;
    std::string out;
    std::optional<std::string> net;
    std::optional<std::string> weights;
    std::vector<std::string> input_shapes;
    bool force = false;
};

struct ConvertOutcome {
    std::filesystem::path path;
    std::vector<std::string> notes;
};

/// Writes a Caffe solver file and its network as a config.
ConvertOutcome convert_command(const ConvertRequest& request, CommandObserver& observer);
std::string json_of(const ConvertOutcome& outcome);

/// What a rank other than the first does in place of the command.
void assist(const RunRequest& request, CommandObserver& observer);
void assist(const CompressRequest& request, CommandObserver& observer);
void assist(const EvalRequest& request, CommandObserver& observer);

}  // namespace espalier
