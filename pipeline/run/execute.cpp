#include "pipeline/run/execute.h"

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "formats/onnx.h"
#include "graph/summary.h"
#include "kernels_cl/device/device.h"
#include "pipeline/model/model_classes.h"
#include "pipeline/report/metrics.h"
#include "pipeline/report/page/page.h"
#include "pipeline/report/recipe.h"
#include "pipeline/report/run_json.h"
#include "pipeline/report/score_text.h"
#include "pipeline/run/boards.h"
#include "pipeline/run/estimate.h"
#include "pipeline/run/floor_text.h"
#include "pipeline/run/folder.h"
#include "pipeline/run/model_export.h"
#include "pipeline/run/run_budget.h"
#include "pipeline/run/run_stages.h"
#include "pipeline/run/scores.h"
#include "pipeline/run/training_tuning.h"
#include "trainer/loop/checkpoint_folder.h"
#include "trainer/score/evaluate.h"

namespace espalier {
namespace {

/// Passes everything on. It keeps the warnings for the report, and metrics.csv up to date.
class RunRecorder : public CommandObserver {
public:
    RunRecorder(const RunPlan& plan, const RunFiles& files, CommandObserver& next)
        : plan_(plan), metrics_(files.metrics()), next_(next), warnings_(plan.warnings) {}

    const std::vector<std::string>& warnings() const { return warnings_; }

    void iteration_done(const IterationReport& report) override { next_.iteration_done(report); }
    bool stop_requested() override { return next_.stop_requested(); }
    void note(const std::string& text) override { next_.note(text); }
    void set_training(bool training) override { next_.set_training(training); }

    std::optional<double> own_score(const std::filesystem::path& model) override {
        return next_.own_score(model);
    }

    void sparsity_due(const Stage& stage, const TrainingState& state) override {
        next_.sparsity_due(stage, state);
    }

    void epoch_done(const Stage& stage, const TrainingState& state) override {
        write_file(metrics_, metrics_csv(plan_.stages, state.history));
        next_.epoch_done(stage, state);
    }

    void warn(const std::string& text) override {
        if (std::ranges::count(warnings_, text) == 0) next_.warn(warnings_.emplace_back(text));
    }

private:
    const RunPlan& plan_;
    std::filesystem::path metrics_;
    CommandObserver& next_;
    std::vector<std::string> warnings_;
};

/// The exported model, a checkpoint with masks for each stage's end, and three with moments as
/// well: the two that are kept and one being written. Each may hold the unpruned model too.
std::uint64_t disk_bytes_needed(const RunPlan& plan) {
    constexpr std::uint64_t small_files = 32 << 10;
    std::uint64_t values = 0;
    for (const auto& constant : plan.graph.constants) values += constant.second.values.size();
    const auto any_stage = [&](const auto& does) {
        return std::ranges::any_of(plan.config.stages, does);
    };
    const std::uint64_t weights =
        5 + (plan.config.score || any_stage(&StageSettings::needs_unpruned) ? 4 : 0) +
        (any_stage(&StageSettings::quantizes) ? 5 : 0);
    const std::uint64_t checkpoints =
        plan.stages.empty() ? 0 : weights * plan.stages.size() + 3 * (weights + 8);
    return small_files + values * (4 + checkpoints);
}

void report_training(const RunPlan& plan, const TrainingState& state, RunReport& report,
                     CommandObserver& observer) {
    for (std::size_t i = 0; i < state.results.size(); ++i) {
        const StageResult& result = state.results[i];
        const StageSettings& settings = plan.stages[i].settings;
        report.stages.push_back({settings.name, plan.stages[i].iterations, result,
                                 describe_stage(settings, state.chosen_targets)});
        report.stages.back().refits = settings.refit.has_value();
        report.sparsity = result.sparsity;
        if (settings.sparsity) {
            report.counts_both =
                report.counts_both || (i > plan.config.first_pruning_stage() &&
                                       report.counts_filters != settings.removes_filters());
            report.counts_filters = settings.removes_filters();
        }
        if (!result.shortfall.empty())
            report.failures.push_back(about_pruning(plan, i, result.shortfall));
        if (result.nearly_empty_layers.empty()) continue;
        observer.warn(about_pruning(
            plan, i,
            "left these layers nearly empty: " + list_briefly(result.nearly_empty_layers)));
    }
    report.tests = state.history;
    report.losses = state.losses;
    report.steps = state.steps;
}

void apply_floor(const Config& config, RunReport& report, CommandObserver& observer) {
    const std::optional<FloorVerdict> verdict = judge_floor(config, report);
    if (!verdict) return;
    const FloorText floor = floor_text(*verdict, config, report);
    report.accuracy_floor = floor.check;
    for (const std::string& warning : floor.warnings) observer.warn(warning);
    if (!floor.check.passed) report.failures.push_back(floor.failure);
}

}  // namespace

bool needs_device(const RunPlan& plan) {
    return has_something_to_score(plan) ||
           std::ranges::any_of(plan.boards, runs_in_process, &Target::profile);
}

RunReport execute_run(const RunPlan& plan, Engine* device, const std::filesystem::path& path,
                      const RunOptions& options, CommandObserver& shown) {
    RunRecorder observer(plan, RunFiles(path), shown);
    const bool resume = options.resume;
    const bool has_begun = resume && !list_checkpoints(RunFiles(path).checkpoints()).empty();
    TrainingTuning tuning;
    if (trains(plan)) tuning = remembered_training_tuning(device->info(), observer);
    const std::int64_t scratch_bytes =
        trains_or_refits(plan) && !has_begun ? check_stages_fit(plan, device->info(), tuning) : 0;
    try_boards(plan, device, observer);
    const std::optional<Score> command_score = try_scoring(plan, device, observer);
    if (plan.budget && !has_begun) check_budget_can_be_met(plan, *device, observer);
    observer.throw_if_stopped();
    const RunFolder folder(path, plan.as_written(), resume,
                           disk_bytes_needed(plan) + scratch_bytes);
    observer.note(fmt::format("writing to {}", path.string()));
    Profiles profiles;
    const StagesOptions how{resume, tuning, options.profile ? &profiles : nullptr,
                            plan.config.score.has_value()};
    const TrainingState state =
        plan.stages.empty()
            ? TrainingState{plan.graph}
            : run_stages(plan, dynamic_cast<Device&>(*device), folder, how, observer);
    write_file(folder.metrics(), metrics_csv(plan.stages, state.history));

    RunReport report{.folder = path, .ranks = world().count, .model = folder.model()};
    report_training(plan, state, report, observer);
    for (auto& [stage, profile] : profiles) report.stages[stage].profile = std::move(profile);
    const Graph dense = write_model(plan, device, state, report, observer);

    // From here on, what is measured is the file.
    const Graph exported = read_onnx(report.model);
    report.layers =
        compare_layers(exported, state.float_graph(), dense, plan.config.exported.encoding);
    report.model_sparsity = weight_sparsity(exported);
    if (plan.stages.empty()) report.sparsity = report.model_sparsity;
    compare_with_users_file(plan, report, observer);
    if (has_something_to_score(plan)) score_run(plan, *device, state, exported, report, observer);
    if (report.model_sparsity > 0 || report.float_scores || plan.config.first_pruning_stage())
        report.dense = before_pruning(plan.config, report);
    if (const auto warning =
            chance_warning(plan.graph, plan.train ? report.source_scores : report.scores);
        warning && report.source && !plan.config.learns_from_targets())
        observer.warn(*warning);
    const std::string saved = fmt::format("\n  the model is saved in {}", path.string());
    try {
        if (command_score)
            score_run_by_command(plan, state, exported, *command_score, report, observer);
        apply_floor(plan.config, report, observer);
        time_boards(plan, device, exported, dense, report, observer);
    } catch (const DeviceError& error) {
        throw DeviceError("{}{}; run the same command with --resume to time it", error.what(),
                          saved);
    } catch (const InputError& error) {
        throw InputError("{}{}", error.what(), saved);
    }
    if (plan.budget && state.chosen_targets) report_budget(plan, *state.chosen_targets, report);
    report.warnings = observer.warnings();
    if (options.amend) options.amend(report, exported);
    write_file(folder.page(), run_page(report, exported));
    write_file(folder.report(), run_json(report));
    return report;
}

}  // namespace espalier
