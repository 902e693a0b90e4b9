// `espalier run`.

#include <algorithm>

#include "pipeline/commands/on_configs.h"
#include "pipeline/deploy/open_device.h"
#include "pipeline/report/json.h"
#include "pipeline/report/run_json.h"
#include "pipeline/run/boards.h"
#include "pipeline/run/execute.h"
#include "pipeline/run/folder.h"
#include "pipeline/run/other_ranks.h"

namespace espalier {
namespace {

/// A forecast is of use on a machine that cannot train.
std::optional<RunEstimate> estimate_if_possible(const RunPlan& plan, const std::string& device,
                                                Observer& observer) {
    if (!trains_or_refits(plan)) return std::nullopt;
    try {
        return estimate_run(plan, *open_for_training(device, observer));
    } catch (const NoOpenCl&) {
        observer.note("note: there is no OpenCL device, so time and memory are not estimated");
        return std::nullopt;
    }
}

RunOutcome dry_run(const RunPlan& plan, const std::string& device, Observer& observer) {
    check_batches_divide(plan);
    DryRun forecast{plan.stages,          plan.forecasts,
                    plan.config.exported, estimate_if_possible(plan, device, observer),
                    plan.notes,           plan.warnings};
    return {std::move(forecast), failure_of([&] { fail_if_any(check_targets(plan)); })};
}

RunOutcome real_run(RunPlan& plan, const RunRequest& request, CommandObserver& observer) {
    const auto warn = [&](const std::string& text) {
        observer.warn(plan.warnings.emplace_back(text));
    };
    std::ranges::for_each(check_targets(plan), warn);
    const auto folder = choose_run_folder(
        request.out.empty() ? std::nullopt : std::optional<std::filesystem::path>(request.out),
        plan.as_written(), request.resume);
    if (request.resume && request.out.empty() && !std::filesystem::exists(folder))
        warn("no run under runs/ has this config and these --set flags, so a new one starts");
    share_plan(plan);
    std::unique_ptr<Engine> device;
    if (!plan.stages.empty()) {
        device = open_for_training(request.device, observer);
    } else if (needs_device(plan)) {
        device = open_for_inference({.device = request.device}, observer);
    }
    RunReport report =
        execute_run(plan, device.get(), folder, {request.resume, request.profile}, observer);
    const auto has_profile = [](const StageReport& stage) { return !stage.profile.empty(); };
    if (request.profile && std::ranges::none_of(report.stages, has_profile))
        observer.note("note: no stage trained this time, so there is no profile");
    std::optional<Failure> failure = failure_of([&] { fail_if_any(report.failures); });
    return {std::move(report), std::move(failure)};
}

Json estimate_object(const StageEstimate& estimate) {
    return {{"seconds", estimate.seconds},
            {"memory_bytes", estimate.bytes},
            {"disk_bytes", estimate.disk_bytes}};
}

Json forecast_object(const Stage& stage, const std::optional<Forecast>& forecast) {
    Json object{{"name", stage.settings.name},
                {"iterations", stage.iterations},
                {"reachable", !forecast || forecast->reachable},
                {"layers", Json::array()},
                {"steps", Json::array()}};
    if (!forecast) return object;
    const std::vector<PlannedLayer>& layers = stage.pruning->layers;
    object["layers"] = array_of(layers, [&](const PlannedLayer& layer) {
        return Json{{"name", layer.name},
                    {"weights", layer.weights()},
                    {"pruned", layer.pruned()},
                    {"reason", layer.pruned() ? layer.remark : layer.skip_reason},
                    {"target", or_null(layer.own_target)},
                    {"channels", layer.outputs},
                    {"channels_left", forecast->channels.empty()
                                          ? layer.outputs
                                          : forecast->channels[&layer - layers.data()]}};
    });
    object["steps"] = array_of(forecast->steps, [](const PruningStep& step) {
        return Json{
            {"iteration", step.iteration}, {"factor", step.factor}, {"sparsity", step.sparsity}};
    });
    if (!forecast->reachable) object["explanation"] = forecast->explanation;
    return object;
}

std::string dry_run_json(const DryRun& run) {
    const std::optional<RunEstimate>& estimate = run.estimate;
    Json stages = Json::array();
    for (std::size_t i = 0; i < run.stages.size(); ++i) {
        stages.push_back(forecast_object(run.stages[i], run.forecasts[i]));
        stages.back()["estimate"] = estimate ? estimate_object(estimate->stages[i]) : Json();
    }
    Json whole;
    if (estimate) {
        whole = estimate_object(estimate->whole);
        whole["device"] = estimate->device;
    }
    return json_text({{"stages", stages},
                      {"estimate", whole},
                      {"notes", run.notes},
                      {"warnings", run.warnings}});
}

}  // namespace

RunOutcome run_command(const RunRequest& request, CommandObserver& observer) {
    check_launch();
    check_excludes({"--dry-run", request.dry_run}, {{"--profile", request.profile}});
    const Purpose purpose = request.dry_run ? Purpose::forecast : Purpose::run;
    RunPlan plan =
        plan_run(load_config(request.config.path, request.config.overrides), request.host, purpose);
    for (const std::string& note : plan.notes) observer.note("note: " + note);
    warn_of(plan.warnings, observer);
    check_boards(plan, purpose);
    observer.throw_if_stopped();
    return request.dry_run ? dry_run(plan, request.device, observer)
                           : real_run(plan, request, observer);
}

std::string json_of(const RunOutcome& outcome) {
    const auto* report = std::get_if<RunReport>(&outcome.report);
    return report != nullptr ? run_json(*report) : dry_run_json(std::get<DryRun>(outcome.report));
}

}  // namespace espalier
