#include "pipeline/run/scores.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "pipeline/deploy/open_device.h"
#include "pipeline/model/model_classes.h"
#include "pipeline/model/model_detector.h"
#include "pipeline/model/score_command.h"
#include "pipeline/report/score_text.h"
#include "trainer/score/evaluate.h"
#include "trainer/score/worst_pictures.h"

namespace espalier {
namespace {

/// The model that the export should still behave like: the user's file, unless a stage has taught
/// it from targets before pruning began. Null if the run has kept none.
const Graph* model_to_follow(const RunPlan& plan, const TrainingState& state) {
    const auto begins_to_follow = [](const StageSettings& stage) {
        return stage.sparsity || stage.has_teacher() || stage.quantizes;
    };
    const std::vector<StageSettings>& stages = plan.config.stages;
    if (std::none_of(stages.begin(), std::ranges::find_if(stages, begins_to_follow),
                     [](const StageSettings& stage) { return stage.trains(); }) &&
        (!starts_untrained(plan.config) || stages.empty()))
        return &plan.source();
    return state.unpruned ? &*state.unpruned : nullptr;
}

/// As `assess`, and gives the report its pictures.
Assessment assess_export(Engine& engine, const Graph& exported, const Dataset& test,
                         Followed followed, RunReport& report, Observer& observer) {
    if (followed.source == nullptr) return assess(engine, exported, test, followed, observer);
    WorstPictures worst(test, followed);
    followed.visit = std::bind_front(&WorstPictures::add, &worst);
    Assessment assessment = assess(engine, exported, test, followed, observer);
    report.differences = worst.found();
    report.class_names = test.class_names();
    const std::vector<std::string> names = classes_of(exported, followed.detector).names;
    for (std::int64_t i = 0; i < std::ssize(names); ++i) {
        if (!names[i].empty()) report.class_names[i] = names[i];
    }
    return assessment;
}

/// Before any training, which would be in vain.
void warn_of_too_few_boxes(const RunPlan& plan, Engine& engine, CommandObserver& observer) {
    constexpr std::int64_t first_look = 16;
    const Config& config = plan.config;
    if (config.stages.empty() || config.score || plan.test->target_kind() != TargetKind::none ||
        (config.accuracy_floor && config.accuracy_floor->off))
        return;
    const Followed itself{&plan.source(), config.model->task, false, plan.detector};
    const auto look_at = [&](const Dataset& data) {
        return assess(engine, plan.source(), data, itself, observer).fidelity.value();
    };
    if (!look_at(plan.test->drawn(first_look)).has_too_few_boxes()) return;
    const Fidelity all = look_at(*plan.test);
    if (!all.has_too_few_boxes()) return;
    observer.warn(fmt::format("this run cannot pass: {}\n  {}", too_few_boxes_text(*all.boxes),
                              more_boxes_advice));
}

}  // namespace

bool has_something_to_score(const RunPlan& plan) {
    return plan.train || (plan.test && plan.test->target_kind() != TargetKind::none);
}

std::optional<Score> try_scoring(const RunPlan& plan, Engine* engine, CommandObserver& observer) {
    if (plan.detector) {
        try_detector(*engine, plan.source(), *plan.detector, plan.config, *plan.test, observer);
        warn_of_too_few_boxes(plan, *engine, observer);
    }
    if (!plan.config.score) return std::nullopt;
    observer.note("running score.command on the model as loaded");
    return score_by_command(plan.config, plan.source(), "the model as loaded", observer);
}

void score_run(const RunPlan& plan, Engine& engine, const TrainingState& state,
               const Graph& exported, RunReport& report, Observer& observer) {
    const Dataset& test = *plan.test;
    const bool is_reworked = plan.train.has_value();
    const Followed followed{is_reworked ? model_to_follow(plan, state) : nullptr,
                            plan.config.model->task, scores_agreement(plan.stages, test),
                            plan.detector};
    const Assessment file = assess_export(*engine_to_score(exported, engine), exported, test,
                                          followed, report, observer);
    report.samples = test.size();
    report.scores = file.scores;
    report.fidelity = file.fidelity;
    report.detector = plan.detector;
    report.metric = leading_metric(report.scores);
    if (plan.config.exported.rounds()) {
        report.float_scores = assess(engine, state.float_graph(), test, followed, observer).scores;
        report.rounding = plan.config.exported.in_halves() ? "halves" : "int8";
    }
    if (is_reworked && !starts_untrained(plan.config))
        report.source_scores = evaluate(engine, plan.source(), test, plan.detector, observer);
}

void score_run_by_command(const RunPlan& plan, const TrainingState& state, const Graph& exported,
                          const Score& as_loaded, RunReport& report, CommandObserver& observer) {
    const auto score = [&](const Graph& graph, std::string_view name) {
        observer.note(fmt::format("running score.command on {}", name));
        return score_by_command(plan.config, graph, name, observer);
    };
    report.metric = &command_metric;
    report.scores.command = score(exported, "the export");
    if (!starts_untrained(plan.config)) report.source_scores.command = as_loaded;
    if (report.float_scores)
        report.float_scores->command = score(state.float_graph(), "the model before int8");
    if (!report.dense) return;
    std::optional<Score>& dense = report.dense->scores.command;
    const auto pruning = plan.config.first_pruning_stage();
    if (!pruning) {
        dense = report.float_scores.value_or(report.source_scores).command;
    } else if (*pruning == 0 || model_to_follow(plan, state) == &plan.source()) {
        dense = report.source_scores.command;
    } else {
        dense = score(state.unpruned.value(), "the dense model");
    }
}

DenseBaseline before_pruning(const Config& config, const RunReport& report) {
    const auto pruning = config.first_pruning_stage();
    const Scores& as_loaded = report.source_scores;
    if (!pruning) return {report.float_scores.value_or(as_loaded)};
    DenseBaseline dense;
    for (const EpochRecord& record : report.tests) {
        if (std::cmp_less(record.stage, *pruning) ||
            (record.epoch == 0 && !starts_untrained(config)))
            dense = {record.scores, record.sparsity};
    }
    if (*pruning == 0 && leading_metric(as_loaded) != nullptr) dense.scores = as_loaded;
    return dense;
}

}  // namespace espalier
