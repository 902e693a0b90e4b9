#include "pipeline/run/run_stages.h"

#include <algorithm>

#include "formats/onnx.h"
#include "graph/summary.h"
#include "kernels_cl/device/device.h"
#include "pipeline/report/score_text.h"
#include "pipeline/run/model_export.h"
#include "pipeline/run/other_ranks.h"
#include "pipeline/run/run_budget.h"
#include "trainer/loop/checkpoint_folder.h"
#include "trainer/score/evaluate.h"

namespace espalier {
namespace {

bool belongs_to(const RunPlan& plan, const TrainingState& state) {
    const std::size_t stage = state.results.size();
    if (stage > plan.stages.size()) return false;
    const auto in_a_stage = [&](const auto& record) {
        return record.stage >= 0 && record.stage < std::ssize(plan.stages);
    };
    const Graph& whole =
        removes_filters(plan, stage) && state.unpruned ? *state.unpruned : state.float_graph();
    // Reading a checkpoint respells a few layers.
    const Graph as_saved = parse_onnx(serialize_onnx(plan.graph), "the starting model");
    const std::int64_t iterations = stage < plan.stages.size() ? plan.stages[stage].iterations : 1;
    return state.start_fingerprint == weights_fingerprint(plan.graph) &&
           whole.nodes == as_saved.nodes && have_same_shapes(whole, plan.graph) &&
           (!state.progress.refit || have_same_shapes(state.progress.refit->source, state.graph)) &&
           state.progress.iteration >= 0 && state.progress.iteration < iterations &&
           state.progress.pruning.steps >= 0 && std::ranges::all_of(state.history, in_a_stage) &&
           std::ranges::all_of(state.losses, in_a_stage) &&
           std::ranges::all_of(state.steps, in_a_stage);
}

TrainingState starting_state(const RunPlan& plan, const RunFiles& folder, bool resume,
                             const TrainingTuning& tuning, CommandObserver& observer) {
    const std::uint64_t fingerprint = plan.train->fingerprint();
    std::optional<TrainingState> saved;
    if (resume)
        saved = load_newest_checkpoint(folder.checkpoints(), [&](const std::string& error) {
            observer.warn(error.substr(0, error.find('\n')) + "; passing over it");
        });
    if (!saved) {
        if (resume) observer.note("there is no whole checkpoint, so the run starts again");
        return {.graph = plan.graph,
                .masks = plan.masks,
                .data_fingerprint = fingerprint,
                .start_fingerprint = weights_fingerprint(plan.graph),
                .tuning = tuning};
    }
    take_plans_names(*saved, plan);
    if (saved->data_fingerprint != fingerprint || !belongs_to(plan, *saved)) {
        throw InputError(
            "{}: the {} has changed since these checkpoints were written\n  put it back, or start "
            "a new run with another --out",
            folder.checkpoints().string(),
            saved->data_fingerprint != fingerprint ? "training data" : "model");
    }
    const std::size_t stage = saved->results.size();
    observer.note(stage == plan.stages.size()
                      ? "training had already finished"
                      : fmt::format("resuming stage '{}' at iteration {}",
                                    plan.stages[stage].settings.name, saved->progress.iteration));
    return std::move(*saved);
}

}  // namespace

TrainingState run_stages(const RunPlan& plan, Device& device, const RunFiles& folder,
                         const StagesOptions& options, CommandObserver& observer) {
    TrainingState state = starting_state(plan, folder, options.resume, options.tuning, observer);
    if (!state.tuning.empty()) {
        observer.note(state.tuning.is_for(device.info())
                          ? "training with the kernels that `espalier tune` chose"
                          : "the run was tuned for another device, and goes on untuned");
    }
    TrainingJob job{device,           *plan.train,          *plan.test, plan.stages,
                    plan.config.seed, folder.checkpoints(), world()};
    job.call_others = [&, shared = false](const TrainingState& now) mutable {
        if (!std::exchange(shared, true)) share_plan(plan);
        call_to_stage(now, folder.path());
    };
    job.task = plan.config.model->task;
    job.detector = plan.detector;
    job.keeps_unpruned = options.keeps_unpruned;
    job.choose_targets = [&](const TrainingState& now) {
        observer.set_training(false);
        observer.throw_if_stopped();
        std::vector<LayerTarget> targets =
            targets_for_budget(plan, now, device, folder.path(), observer);
        observer.set_training(true);
        return targets;
    };
    job.quantize = [&](const Graph& floats) {
        observer.set_training(false);
        const OnnxOptions form{plan.config.exported.encoding};
        Graph int8 =
            prepare_export(int8_model(plan, device, prepare_export(floats, form).graph, observer),
                           form)
                .graph;
        if (plan.test->target_kind() != TargetKind::none) {
            observer.note("in int8, before any training: " +
                          scores_text(evaluate(device, int8, *plan.test, plan.detector, observer)));
        }
        observer.set_training(true);
        return int8;
    };
    if (options.profiles != nullptr) {
        job.take_profile = [&](std::int64_t stage, StepProfile profile) {
            (*options.profiles)[stage] = std::move(profile);
        };
    }
    observer.set_training(true);
    try {
        train(job, state, observer);
        observer.set_training(false);
        if (observer.stop_requested())
            throw Interrupted("interrupted after the last stage, and saved");
    } catch (const Interrupted& error) {
        throw Interrupted("{} in {}\n  run the same command with --resume to continue",
                          error.what(), folder.path().string());
    }
    return state;
}

}  // namespace espalier
