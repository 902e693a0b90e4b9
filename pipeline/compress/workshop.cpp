#include "pipeline/compress/workshop.h"

#include <algorithm>
#include <utility>

#include "base/arithmetic.h"
#include "graph/reference/halves.h"
#include "graph/summary.h"
#include "kernels_cl/device/device.h"
#include "pipeline/run/estimate.h"
#include "pipeline/run/model_export.h"
#include "pipeline/run/run_stages.h"
#include "pipeline/run/training_tuning.h"
#include "pipeline/search/trials.h"
#include "sparsity/masks.h"
#include "trainer/loop/checkpoint_folder.h"

namespace espalier {
namespace {

namespace fs = std::filesystem;

constexpr double trial_timing_seconds = 1.5;

RunPlan plan_trial(const Config& config) {
    return plan_run(scored_on_set_aside(config), "", Purpose::run);
}

double live_macs(const Graph& graph, const std::vector<Shape>& inputs) {
    double macs = 0;
    for (const LayerSummary& layer : summarize(graph, inputs)) {
        if (layer.weights > 0)
            macs += real(layer.macs) * (1 - real(layer.zeros) / real(layer.weights));
    }
    return macs;
}

/// The stages so far are the same, but this plan may read labels that the parent's did not.
void continue_from(const RunFiles& parent, const RunPlan& plan, const RunFiles& files) {
    if (!list_checkpoints(files.checkpoints()).empty()) return;
    std::optional<TrainingState> state =
        load_newest_checkpoint(parent.checkpoints(), [](const std::string&) {});
    if (!state) return;
    state->data_fingerprint = plan.train->fingerprint();
    state->graph.metadata = plan.graph.metadata;
    std::int64_t iterations = 0;
    for (std::size_t i = 0; i < state->results.size(); ++i) iterations += plan.stages[i].iterations;
    save_checkpoint(files.checkpoints(), *state, iterations,
                    plan.stages[state->results.size() - 1].settings.name);
}

void keep_newest_checkpoint(const RunFiles& files) {
    const std::vector<fs::path> all = list_checkpoints(files.checkpoints());
    for (std::size_t i = 1; i < all.size(); ++i) fs::remove(all[i]);
}

}  // namespace

bool Workshop::is_timed() const {
    return can_time_trials(setting.board().profile);
}

void Workshop::finish_attempt() {
    Attempt& attempt = journal.attempts.back();
    const RunFiles files = journal.files_of(journal.attempts.size() - 1);
    const RunPlan plan = plan_trial(attempt.config);
    TrainingState state{plan.graph};
    if (attempt.kind == Attempt::extended)
        continue_from(journal.files_of(attempt.parent), plan, files);
    try {
        if (!plan.stages.empty()) {
            state = run_stages(plan, device, files,
                               {.resume = true,
                                .tuning = remembered_training_tuning(device.info()),
                                .keeps_unpruned = true},
                               observer);
        }
    } catch (const CheckFailure&) {  // It diverged.
        attempt.done = true;
        return journal.save();
    }
    keep_newest_checkpoint(files);
    if (attempt.iterations() > 0) {
        attempt.training_seconds = real(attempt.iterations() * attempt.config.stages.back().batch) /
                                   std::max(state.results.back().images_per_second, 1e-9);
    }

    RunReport written{.model = files.model()};
    write_model(plan, plan.stages.empty() ? &engine : &device, state, written, observer);
    const Graph model = read_onnx(files.model());
    Judgement judged{{0, 0}};
    if (attempt.kind != Attempt::source) judged = judge.of(model, observer);
    // A few labels say less than the source's own chances do, unless the trial has learnt from
    // them.
    if (judged.drop.margin > 2 * goal.max_drop.value_or(1) && !judge.is_estimate() &&
        setting.test.target_kind() != TargetKind::values && !plan.config.learns_from_targets())
        judged.drop = judge.estimate(model, observer).drop;
    const std::vector<Shape> inputs = plan.test->input_shapes(1);
    attempt.kept = judged.kept;
    attempt.trial.drop = judged.drop;
    attempt.trial.work =
        live_macs(state.float_graph(), inputs) / live_macs(setting.plan.graph, inputs);
    if (is_timed()) {
        const auto [speed, is_right] = time(model, attempt.rival, trial_timing_seconds);
        if (is_right || !asks_for_halves(model)) {
            attempt.trial.speed = speed;
        } else {
            observer.user().note(
                "  in halves its outputs on the board are too far from the reference's");
            attempt.kept = 0;
        }
    }
    attempt.trial.seconds = journal.seconds() - attempt.began;
    attempt.done = true;
    journal.save();
}

void Workshop::take_verdict(std::size_t number) {
    Attempt& attempt = journal.attempts[number];
    if (attempt.verdict) return;
    // A result needs one, however late it is.
    const double deadline = std::exchange(observer.deadline, INFINITY);
    const Judgement found = attempt.kind == Attempt::source
                                ? Judgement{{0, 0}}
                                : verdict.of(read_onnx(journal.files_of(number).model()), observer);
    observer.deadline = deadline;
    attempt.verdict = found.drop;
    attempt.kept = std::min(attempt.kept, found.kept);
    journal.save();
    observer.user().note(fmt::format("on the verdict's samples, trial {} loses {} points", number,
                                     format_drop(found.drop)));
}

TrialForecast Workshop::forecast(const Config& config) const {
    const RunPlan plan = plan_trial(parse_config(resolved_yaml(config), "a trial"));
    const RunEstimate estimate = estimate_run(plan, device);
    TrialForecast seconds;
    for (std::size_t i = 0; i < plan.stages.size(); ++i) {
        const Stage& stage = plan.stages[i];
        if (stage.settings.refit) seconds.refitting += estimate.stages[i].seconds;
        seconds.iteration =
            stage.settings.trains() ? estimate.stages[i].seconds / real(stage.iterations) : 0;
    }
    return seconds;
}

Graph Workshop::sketch(const Pruning& pruning) const {
    Graph graph = setting.plan.graph;
    for (const auto& [ladder, rung] : pruning.steps) {
        const Masks masks = masks_from_zeros(graph);
        graph =
            Trials(graph, masks, sparsity_for(setting, ladder->pattern, {})).pruned(rung->targets);
    }
    return graph;
}

TimedModel Workshop::time(Graph model, std::size_t rival, double seconds) {
    const TimingSettings& timing = setting.config.timing;
    const std::vector<Shape> inputs = shapes_to_time(setting.plan.graph, timing.shapes)[0];
    const RunCount count{
        timing.runs, timing.runs ? std::nullopt : std::optional(timing.seconds.value_or(seconds))};
    Candidate own(std::move(model), inputs);
    const std::optional<TrialSpeed>& known = journal.attempts[rival].trial.speed;
    if (known && (!last_rival || last_rival->first != rival))
        last_rival.emplace(rival, Candidate(read_onnx(journal.files_of(rival).model()), inputs));
    const Measurements both =
        known ? measure_against_dense(own, last_rival->second, setting.board(), &engine, count,
                                      observer)
              : Measurements{measure_candidate(own, setting.board(), &engine, {count}, observer)};
    const Timing& timed = both.model.shapes.at(0).timing;
    const bool is_right = timed.error <= timed.allowed_error();
    const Latency& latency = timed.latency;
    if (latency.runs == 0)
        throw DeviceError("board '{}' cannot time anything: {}", setting.board().profile.name,
                          both.model.no_device_because);
    if (!known) return {{latency.p50_ms, latency.p95_ms}, is_right};
    const double rival_ms = both.dense ? both.dense->shapes.at(0).timing.latency.p50_ms : known->ms;
    // The board's own pace drifts, so the median is put on the scale of the rival's first timing.
    const double gain = rival_ms / latency.p50_ms;
    return {{known->ms / gain, latency.p95_ms, known->speedup * gain}, is_right};
}

}  // namespace espalier
