// `espalier tune`.

#include "base/cache_folder.h"
#include "base/files.h"
#include "boards/tuning_store.h"
#include "kernels_cl/train/conv/gemm_tuner.h"
#include "pipeline/commands/on_configs.h"
#include "pipeline/deploy/open_device.h"
#include "pipeline/report/json.h"
#include "pipeline/run/training_tuning.h"
#include "trainer/objective.h"

namespace espalier {
namespace {

std::optional<RunPlan> plan_to_tune(const ConfigRequest& config) {
    if (config.path.empty()) {
        if (config.overrides.empty()) return std::nullopt;
        throw InputError("--set changes a config, and none is given\n  see `espalier tune --help`");
    }
    RunPlan plan = plan_run(load_config(config.path, config.overrides), {}, Purpose::forecast);
    if (trains(plan)) return plan;
    throw InputError(
        "{}: no stage trains, so it has nothing to tune\n  for inference, use `espalier time "
        "--tune`",
        config.path);
}

GemmTuning tune_library(Device& device, double minutes, Observer& observer) {
    observer.note(fmt::format("tuning CLBlast, for at most {:g} min", minutes));
    return tune_gemm(device, 60 * minutes, [&](const GemmTuning& so_far) {
        observer.note(
            fmt::format("  trial {}: the best has {:.1f} GFLOP/s", so_far.trials, so_far.gflops));
        observer.throw_if_stopped();
    });
}

/// Chooses a method for each pass. Each stage's choices are remembered as it ends.
void tune_stages(Device& device, const RunPlan& plan, TrainingTuning& tuning, TuneOutcome& outcome,
                 Observer& observer) {
    std::set<std::string> done;
    for (std::size_t i = 0; i < plan.stages.size(); ++i) {
        const StageSettings& stage = plan.stages[i].settings;
        if (!stage.trains()) continue;
        const auto begin_layer = [&](const std::string& layer) {
            observer.note(fmt::format("timing {} for stage '{}'", layer, stage.name));
            observer.throw_if_stopped();
        };
        const Graph graph = graph_for_loss(*plan.starts[i].graph, stage.loss);
        const std::vector<PassTrial> trials = at_place(place_of_stage(plan.config, i), [&] {
            return tune_layers(device, graph, inputs_at_batch(graph, stage.batch), done, tuning,
                               begin_layer);
        });
        outcome.trials.insert(outcome.trials.end(), trials.begin(), trials.end());
        remember_training_tuning(tuning, outcome.file);
    }
}

Json trial_object(const PassTrial& trial) {
    const auto ms = [&](ConvMethod method) {
        return trial.ms.contains(method) ? Json(trial.ms.at(method)) : Json();
    };
    return {{"layer", trial.layer},
            {"batch", trial.batch},
            {"pass", pass_names.of(trial.pass)},
            {"fused_ms", ms(ConvMethod::fused)},
            {"library_ms", ms(ConvMethod::library)},
            {"chosen", conv_method_names.of(trial.chosen)}};
}

}  // namespace

TuneOutcome tune_command(const TuneRequest& request, CommandObserver& observer) {
    constexpr double most_minutes = 20;
    if (request.minutes && !(*request.minutes >= 0 && *request.minutes <= most_minutes))
        throw InputError("--minutes is {}, and must be from 0 to {}", *request.minutes,
                         most_minutes);
    const std::optional<RunPlan> plan = plan_to_tune(request.config);
    const auto device = open_for_training(request.device, observer);
    check_can_remember_tuning();
    TuneOutcome outcome{device->info().name, training_tuning_file(device->info())};
    TrainingTuning tuning = remembered_training_tuning(device->info());
    tuning.device = training_device_name(device->info());
    make_folder(default_cache_folder());
    remember_training_tuning(tuning, outcome.file);

    set_gemm_parameters(*device, tuning.gemm);
    constexpr double default_minutes = 5;
    if (const double minutes = request.minutes.value_or(tuning.gemm.empty() ? default_minutes : 0);
        minutes > 0) {
        outcome.gemm = tune_library(*device, minutes, observer);
        tuning.gemm = outcome.gemm->parameters;
        remember_training_tuning(tuning, outcome.file);
    }
    if (plan) {
        tune_stages(*device, *plan, tuning, outcome, observer);
    } else {
        observer.note("note: give a config to choose the kernels for its layers too");
    }
    return outcome;
}

std::string json_of(const TuneOutcome& outcome) {
    Json gemm;
    if (outcome.gemm) {
        gemm = {{"gflops_before", outcome.gemm->gflops_before},
                {"gflops", outcome.gemm->gflops},
                {"trials", outcome.gemm->trials}};
    }
    return json_text({{"device", outcome.device},
                      {"file", outcome.file.string()},
                      {"gemm", gemm},
                      {"passes", array_of(outcome.trials, trial_object)}});
}

}  // namespace espalier
