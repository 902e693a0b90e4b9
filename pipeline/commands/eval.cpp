// `espalier eval`.

#include "graph/reference/halves.h"
#include "pipeline/commands/on_configs.h"
#include "pipeline/deploy/open_device.h"
#include "pipeline/model/evaluation.h"
#include "pipeline/model/model_classes.h"
#include "pipeline/model/score_command.h"
#include "pipeline/report/json.h"
#include "pipeline/report/score_text.h"
#include "trainer/score/expected_drop.h"

namespace espalier {
namespace {

/// A database holds one split, and nothing trains on the one that is given to be scored.
void test_on_whole_database(DataSettings& data) {
    if (data.format != DataFormat::lmdb || data.test_path || data.test_fraction || data.test_last ||
        data.validation)
        return;
    data.test_path = data.path;
    data.test_masks_path = data.masks_path;
}

/// For a config that was worked out from the flags, whose `model.from` is only MODEL again.
void never_compare_with_itself(EvaluationPlan& plan, const Config& config) {
    if (!plan.test || plan.test->target_kind() != TargetKind::none) return;
    if (!config.score) {
        throw InputError(
            "{}: the data has no labels, and there is no other model to compare outputs with\n"
            "  name the model that this one was made from: --set model.from=FILE, or source= in "
            "Python",
            config.data->path.string());
    }
    plan.test.reset();
    plan.detector.reset();
}

}  // namespace

EvalOutcome eval_command(const EvalRequest& request, CommandObserver& observer) {
    const auto& [path, overrides] = request.config;
    const DataHints& data = request.data;
    check_excludes({"--config", !path.empty()}, {{"--data", !data.path.empty()},
                                                 {"--mean", !data.mean.empty()},
                                                 {"--std", !data.std.empty()}});
    if (path.empty() && data.path.empty()) throw InputError("eval needs --config or --data");
    Config config =
        path.empty() ? recognized_config(model_file(request.model), data, "", overrides, observer)
                     : load_config(path, overrides);
    if (path.empty()) test_on_whole_database(*config.data);
    const ModelFile file = completed_by(config, file_to_run(request.model));
    refuse_fillers(file);
    EvaluationPlan plan = plan_evaluation(file, config);
    const bool halves = asks_for_halves(plan.graph);
    if (path.empty() && !sets(overrides, "model.from") && !halves)
        never_compare_with_itself(plan, config);
    warn_of(plan.warnings, observer);
    if (halves && config.score) {
        throw InputError(
            "a score command gets an ONNX file in floats, so it cannot score halves\n"
            "  add --set score=null to score them on the config's data");
    }
    const std::optional<Score> by_command =
        config.score
            ? std::optional(score_by_command(config, plan.graph, request.model.path, observer))
            : std::nullopt;
    EvalOutcome outcome{.detector = plan.detector};
    if (plan.test) {
        const auto opened = open_for_inference(choice_of(request.engine), observer);
        const auto device = engine_to_score(plan.graph, *opened);
        if (halves)
            observer.note(
                "these scores are of halves, so whatever the engine they come from a GPU's "
                "kernels, on " +
                device->info().name);
        announce_detector(plan, config, *device, observer);
        const Assessment found = at_place(request.model.path, [&] {
            return assess(*device, plan.graph, *plan.test, plan.followed(), observer);
        });
        outcome.scores = found.scores;
        if (found.scores.decisions_kept && plan.test->target_kind() == TargetKind::none)
            outcome.estimated_drop =
                expected_drop(*device, plan.graph, *plan.test, plan.followed(), observer);
        outcome.samples = plan.test->size();
        if (found.fidelity) outcome.boxes = found.fidelity->boxes;
        if (found.fidelity && found.fidelity->has_too_few_boxes() && !found.scores.map50)
            observer.warn(
                fmt::format("{}\n  {}", too_few_boxes_text(*outcome.boxes), more_boxes_advice));
    }
    outcome.scores.command = by_command;
    if (const auto warning = chance_warning(plan.graph, outcome.scores)) observer.warn(*warning);
    if (const std::string note = fidelity_note(outcome.scores); !note.empty()) observer.note(note);
    return outcome;
}

std::string json_of(const EvalOutcome& outcome) {
    Json object = with_uncertain_scores(Json::object(), outcome.scores, outcome.samples);
    object["detector"] = detector_object(outcome.detector);
    object["boxes"] = boxes_object(outcome.boxes);
    const std::optional<Score>& drop = outcome.estimated_drop;
    object["estimated_drop"] =
        drop ? Json{{"value", drop->value}, {"uncertainty", or_null(drop->margin)}} : Json();
    return json_text(object);
}

}  // namespace espalier
