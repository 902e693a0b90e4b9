// What a stage will need of a device, worked out without building a kernel or filling any memory.
#pragma once

#include "kernels_cl/train/tuning.h"
#include "sparsity/forecast.h"
#include "trainer/stage_plan.h"

namespace espalier {

/// A stage as it will begin. The graph has no free size, and the masks need only have the right
/// counts.
struct StageStart {
    const Stage& stage;
    const Graph& graph;
    const Masks& masks;
    const TrainingTuning& tuning;
};

/// The most device memory that its updates take at once. Throws what binding them would. If the
/// device has too little, the message gives the largest batch that fits.
std::int64_t training_bytes(const DeviceInfo& device, const StageStart& start);

/// From the work in a step and the device's peak speed, for a stage that prunes by those `steps`
/// and tests on so many samples.
double training_seconds(const DeviceInfo& device, double peak_gflops, const StageStart& start,
                        const std::vector<PruningStep>& steps, std::int64_t test_samples);

}  // namespace espalier
