// `espalier compress`.

#include "pipeline/commands/on_configs.h"
#include "pipeline/commands/on_models.h"
#include "pipeline/compress/search.h"
#include "pipeline/config/text.h"
#include "pipeline/model/run_files.h"
#include "pipeline/report/run_json.h"
#include "pipeline/run/other_ranks.h"

namespace espalier {
namespace {

SearchGoal goal_of(const CompressRequest& request) {
    constexpr double default_drop = 1;
    constexpr double week_minutes = 7 * 24 * 60;
    check_excludes({"--speedup", request.speedup.has_value()},
                   {{"--budget-ms", request.budget_ms.has_value()}});
    check_positive("--max-drop", request.max_drop, 100);
    check_positive("--speedup", request.speedup, 1000);
    check_positive("--budget-ms", request.budget_ms, 1e9);
    check_positive("--minutes", request.minutes, week_minutes);
    SearchGoal goal{request.max_drop, request.speedup, request.budget_ms, request.minutes};
    if (!goal.max_drop && !goal.has_speed()) goal.max_drop = default_drop;
    return goal;
}

/// The dense encoding is the one that every runtime reads. A pack leaves the zeros out in any case.
std::string sections_of(const CompressRequest& request) {
    std::string board = request.board.value_or("host");
    if (lower_case(board) == "host" && !request.host.empty()) board = "linux";
    std::string text =
        fmt::format("export: {{quantize: int8, encoding: dense}}\nboards: [{{board: {}{}}}]\n",
                    quote(board), request.host.empty() ? "" : ", host: " + quote(request.host));
    if (request.score) text += fmt::format("score: {{command: {}}}\n", quote(*request.score));
    return text;
}

}  // namespace

CompressOutcome compress_command(const CompressRequest& request, CommandObserver& observer) {
    check_launch();
    SearchJob job{goal_of(request), request.out, request.resume, request.device};
    const ModelFile file = model_file(request.model);
    refuse_fillers(file);
    profile_of({request.board, request.host});
    Config config =
        recognized_config(file, request.data, sections_of(request), request.overrides, observer);
    if (!config.stages.empty() || config.boards.size() != 1 || config.timing.limits.budget_ms ||
        config.accuracy_floor) {
        throw InputError(
            "--set cannot give compress stages, a budget, a floor or several boards\n"
            "  use its own flags, or `espalier run` on the config.yaml that it leaves");
    }
    if (config.exported.in_halves())
        throw InputError("compress tries halves by itself, on a GPU\n  leave out export.half");
    job.may_mirror = config.data->flip || !sets(request.overrides, "data.flip");
    RunReport report = compress(std::move(config), job, observer);
    const RunFiles run(report.folder);
    std::vector<std::string> shapes;
    for (const Shape& shape : load_config(run.config()).timing.shapes)
        shapes.push_back(format_shape(shape));
    pack_command({{run.model().string()}, run.pack().string(), shapes}, observer);
    std::optional<Failure> failure = failure_of([&] { fail_if_any(report.failures); });
    return {std::move(report), std::move(failure)};
}

std::string json_of(const CompressOutcome& outcome) {
    return run_json(outcome.report);
}

}  // namespace espalier
