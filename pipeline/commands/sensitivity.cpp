// `espalier sensitivity`.

#include "pipeline/commands/on_configs.h"
#include "pipeline/deploy/open_device.h"
#include "pipeline/report/json.h"
#include "pipeline/run/boards.h"

namespace espalier {
namespace {

Target board_to_time(const SensitivityRequest& request, const Config& config) {
    const std::vector<BoardChoice> boards = boards_of(config);
    Target target{profile_of({request.board, request.host, {.device = request.device}}),
                  request.host};
    if (!request.board && !boards.empty())
        target = target_for(boards[budget_board(config)], config, request.host);
    if (config.timing.command) target.profile.timing.command = *config.timing.command;
    if (!request.host.empty()) target.host = request.host;
    check_host(target);
    check_can_time_trials(target.profile);
    return target;
}

}  // namespace

Sensitivity sensitivity_command(const SensitivityRequest& request, CommandObserver& observer) {
    if (request.samples < 1)
        throw InputError("--samples is {}, and must be 1 or more", request.samples);
    for (const double sparsity : request.sparsities)
        check_positive("--sparsity", sparsity, deepest_budget_target);
    const Config config = load_config(request.config.path, request.config.overrides);
    SensitivityOptions options{.sparsities = request.sparsities,
                               .samples = request.samples,
                               .board = board_to_time(request, config)};
    if (request.pattern)
        options.pattern = at_place("--pattern", [&] { return parse_pattern(*request.pattern); });
    const ModelFile file = completed_by(config, model_file(request.model));
    refuse_fillers(file);
    const EvaluationPlan plan = plan_evaluation(file, config, Reference::itself);
    warn_of(plan.warnings, observer);
    const auto device = open_for_inference({.device = request.device}, observer);
    announce_detector(plan, config, *device, observer);
    return at_place(request.model.path,
                    [&] { return measure_sensitivity(plan, config, options, *device, observer); });
}

std::string json_of(const Sensitivity& outcome) {
    const auto level_object = [&](const Sensitivity::Level& level) {
        return with_scores({{"target", level.target},
                            {"sparsity", level.sparsity},
                            {"score", outcome.metric->of(level.scores).value()},
                            {"loss", outcome.loss_at(level)},
                            {"gain_ms", level.gain_ms}},
                           level.scores);
    };
    const auto one_layer = [&](const Sensitivity::Layer& layer) {
        return Json{{"name", layer.name},
                    {"weights", layer.weights},
                    {"levels", array_of(layer.levels, level_object)}};
    };
    return json_text({{"metric", outcome.metric->key},
                      {"pattern", name_of(outcome.pattern)},
                      {"samples", outcome.samples},
                      {"board", outcome.board},
                      {"shape", outcome.shape},
                      {"score", outcome.score},
                      {"ms", outcome.ms},
                      {"layers", array_of(outcome.layers, one_layer)}});
}

}  // namespace espalier
