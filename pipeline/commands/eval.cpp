// `espalier eval`.

#include "pipeline/commands/on_configs.h"
#include "pipeline/deploy/open_device.h"
#include "pipeline/model/evaluation.h"
#include "pipeline/model/model_classes.h"
#include "pipeline/report/json.h"
#include "pipeline/report/score_text.h"

namespace espalier {

EvalOutcome eval_command(const EvalRequest& request, CommandObserver& observer) {
    const Config config = load_config(request.config.path, request.config.overrides);
    const ModelFile file = completed_by(config, model_file(request.model));
    refuse_fillers(file);
    const EvaluationPlan plan = plan_evaluation(file, config);
    warn_of(plan.warnings, observer);
    const Scores scores = at_place(request.model.path, [&] {
        const auto device = open_for_inference(request.device, observer);
        return assess(*device, plan.graph, plan.test, plan.followed(), observer).scores;
    });
    if (const auto warning = chance_warning(plan.graph, scores)) observer.warn(*warning);
    if (const std::string note = fidelity_note(scores); !note.empty()) observer.note(note);
    return {scores, plan.test.size()};
}

std::string json_of(const EvalOutcome& outcome) {
    return json_text(with_uncertain_scores(Json::object(), outcome.scores, outcome.samples));
}

}  // namespace espalier
