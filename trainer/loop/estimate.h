// What a stage will need of a device, worked out without building a kernel or filling any memory.
#pragma once

#include "data/batches/dataset.h"
#include "kernels_cl/train/conv/tuning.h"
#include "sparsity/forecast/forecast.h"
#include "trainer/loop/stage_plan.h"

namespace espalier {

/// A stage as it will begin. The graph has no free size, and the masks need only have the right
/// counts.
struct StageStart {
    const Stage& stage;
    const Graph& graph;
    const Masks& masks;
    const TrainingTuning& tuning;
    /// The graph before any filters were removed, which teaches and is agreed with.
    const Graph& unpruned;
    /// Null if the data is not there.
    const Dataset* test = nullptr;
    bool scores_agreement = false;
};

/// The most device memory that it takes at once, for its updates, its teacher and its tests. Throws
/// what binding them would. If the device has too little, the message gives the largest batch that
/// fits.
std::int64_t training_bytes(const DeviceInfo& device, const StageStart& start);

/// From the work in a step and the device's peak speed, for a stage that prunes by those `steps`.
double training_seconds(const DeviceInfo& device, double peak_gflops, const StageStart& start,
                        const std::vector<PruningStep>& steps);

}  // namespace espalier
