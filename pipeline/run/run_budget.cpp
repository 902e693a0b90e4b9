#include "pipeline/run/run_budget.h"

#include "pipeline/search/budget.h"
#include "trainer/refit/survey.h"
#include "trainer/score/distortion.h"

namespace espalier {
namespace {

const SparsitySettings& budget_settings(const RunPlan& plan) {
    return *plan.stages[plan.budget->stage].settings.sparsity;
}

Deadline deadline_of(const RunPlan& plan, Engine& engine, Observer& observer) {
    return {{plan.config, plan.graph, plan.boards[plan.budget->board], &engine, observer},
            *budget_settings(plan).budget,
            plan.graph};
}

PruningLoss loss_before_repair(Engine& engine, const Graph& graph, const Dataset& data) {
    // Training repairs the damage with the weights that are left. Distortion alone levels off once
    // a layer is ruined, which makes the deepest targets look cheap.
    return [distortion = Distortion(engine, graph, data)](const LayerTarget& layer,
                                                          const Graph& pruned) {
        return distortion.of(pruned) / (1 - layer.target);
    };
}

PruningLoss loss_after_refitting(const RefitJob& job, const Stage& stage,
                                 const TrainingState& state) {
    const PruningPlan pruning = plan_stage_pruning(stage, state.graph);
    std::vector<bool> chosen;
    std::ranges::transform(pruning.layers, std::back_inserter(chosen), &PlannedLayer::pruned);
    return [curves = survey(job, pruning, chosen, state.graph, state.masks)](
               const LayerTarget& layer, const Graph&) {
        return loss_at(curves.at(layer.layers), layer.target);
    };
}

}  // namespace

void check_budget_can_be_met(const RunPlan& plan, Engine& engine, Observer& observer) {
    const Trials trials(plan.budget->graph, plan.budget->masks, budget_settings(plan));
    Deadline deadline = deadline_of(plan, engine, observer);
    if (const auto why = why_budget_cannot_be_met(trials, deadline))
        throw InputError("{}", about_pruning(plan, plan.budget->stage, *why));
}

std::vector<LayerTarget> targets_for_budget(const RunPlan& plan, const TrainingState& state,
                                            Device& device, const std::filesystem::path& folder,
                                            Observer& observer) {
    const Stage& stage = plan.stages[plan.budget->stage];
    const Trials trials(state.graph, state.masks, budget_settings(plan));
    const auto measure_losses = [&] {
        if (!stage.settings.refit || stage.settings.removes_filters())
            return loss_before_repair(device, trials.graph(), *plan.train);
        const RefitSamples samples(*plan.train, stage.sampling, Random(plan.config.seed));
        return loss_after_refitting({device, *stage.settings.refit, samples, folder, observer},
                                    stage, state);
    };
    Deadline deadline = deadline_of(plan, device, observer);
    return choose_targets(trials, deadline, measure_losses, observer);
}

void report_budget(const RunPlan& plan, const std::vector<LayerTarget>& chosen, RunReport& report) {
    const Budget& budget = *budget_settings(plan).budget;
    const BoardResult& board = report.boards.at(plan.budget->board);
    report.budget = {budget, plan.boards[plan.budget->board].profile.name, chosen};
    if (budget.speedup == 0) return;
    const auto median_ms = [](const BoardResult& timed) {
        return timed.measured.shapes.at(0).timing.latency.p50_ms;
    };
    const BoardResult* dense = report.dense_on(board);
    if (dense == nullptr) {
        report.failures.push_back(fmt::format(
            "board '{}': the dense model was not timed, so there is no speedup", board.label()));
        return;
    }
    const double speedup = median_ms(*dense) / median_ms(board);
    const Check& check = report.speedup.emplace(
        Check{"speedup", speedup >= budget.speedup,
              fmt::format("on board '{}' the speedup is {:.2f}, and {:g} is asked for",
                          board.label(), speedup, budget.speedup)});
    if (!check.passed) report.failures.push_back(check.detail);
}

}  // namespace espalier
