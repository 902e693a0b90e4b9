#include "pipeline/run/estimate.h"

#include <algorithm>

#include "base/error.h"
#include "kernels_cl/device/peak.h"
#include "pipeline/run/training_tuning.h"
#include "trainer/loop/estimate.h"
#include "trainer/refit/refit_estimate.h"

namespace espalier {
namespace {

void for_each_training_stage(const RunPlan& plan, const TrainingTuning& tuning,
                             const std::function<void(std::size_t, const StageStart&)>& visit) {
    for (std::size_t i = 0; i < plan.stages.size(); ++i) {
        if (!plan.stages[i].settings.trains()) continue;
        at_place(place_of_stage(plan.config, i), [&] {
            visit(i, {plan.stages[i], *plan.starts[i].graph, plan.starts[i].masks, tuning,
                      *plan.starts[0].graph, plan.test ? &*plan.test : nullptr,
                      plan.test && scores_agreement(plan.stages, *plan.test)});
        });
    }
}

void for_each_refit(const RunPlan& plan, const DeviceInfo& device,
                    const std::function<void(std::size_t, const RefitEstimate&)>& visit) {
    for (std::size_t i = 0; i < plan.stages.size(); ++i) {
        const Stage& stage = plan.stages[i];
        if (!stage.settings.refit) continue;
        visit(i, at_place(place_of_stage(plan.config, i), [&] {
                  return estimate_refit(device, *plan.starts[i].graph, *stage.pruning,
                                        stage.sampling);
              }));
    }
}

}  // namespace

bool trains_or_refits(const RunPlan& plan) {
    return std::ranges::any_of(plan.config.stages, [](const StageSettings& stage) {
        return stage.trains() || stage.refit;
    });
}

bool trains(const RunPlan& plan) {
    return std::ranges::any_of(plan.config.stages, &StageSettings::trains);
}

std::int64_t check_stages_fit(const RunPlan& plan, const DeviceInfo& device,
                              const TrainingTuning& tuning) {
    for_each_training_stage(
        plan, tuning, [&](std::size_t, const StageStart& start) { training_bytes(device, start); });
    std::int64_t disk_bytes = 0;
    for_each_refit(plan, device, [&](std::size_t, const RefitEstimate& refit) {
        disk_bytes = std::max(disk_bytes, refit.disk_bytes);
    });
    return disk_bytes;
}

RunEstimate estimate_run(const RunPlan& plan, Device& device) {
    const DeviceInfo& info = device.info();
    const double peak_gflops = measure_peak_gflops(device);
    RunEstimate estimate{info.name, info.memory_bytes,
                         std::vector<StageEstimate>(plan.stages.size())};
    const auto estimate_stage = [&](std::size_t i, const StageStart& start) {
        StageEstimate& stage = estimate.stages[i];
        stage.bytes = training_bytes(info, start);
        stage.seconds = training_seconds(
            info, peak_gflops, start,
            plan.forecasts[i] ? plan.forecasts[i]->steps : std::vector<PruningStep>{});
    };
    for_each_training_stage(plan, remembered_training_tuning(info), estimate_stage);
    for_each_refit(plan, info, [&](std::size_t i, const RefitEstimate& refit) {
        estimate.stages[i] = {refit.operations / (peak_gflops * 1e9), refit.bytes,
                              refit.disk_bytes};
    });
    for (const StageEstimate& stage : estimate.stages) {
        StageEstimate& whole = estimate.whole;
        whole = {whole.seconds + stage.seconds, std::max(whole.bytes, stage.bytes),
                 std::max(whole.disk_bytes, stage.disk_bytes)};
    }
    return estimate;
}

}  // namespace espalier
