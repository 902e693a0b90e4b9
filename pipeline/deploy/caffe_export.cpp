#include "pipeline/deploy/caffe_export.h"

#include "base/error.h"
#include "pipeline/config/config.h"
#include "pipeline/model/run_files.h"
#include "trainer/loop/checkpoint_folder.h"

namespace espalier {

namespace {

/// A run may start from a checkpoint of an earlier one, which knows the source.
std::optional<std::filesystem::path> source_of(const RunFiles& last) {
    constexpr int most_runs = 100;
    std::optional<RunFiles> run = last;
    for (int followed = 0; run && followed < most_runs; ++followed) {
        const ModelSettings model = load_config(run->config()).model.value_or(ModelSettings{});
        if (model.weights || !model.from) return model.weights;
        run = run_holding(*model.from);
    }
    return std::nullopt;
}

}  // namespace

CaffeExport plan_caffe_export(const ModelFile& file) {
    CaffeExport plan{file};
    std::optional<std::filesystem::path> source = file.weights;
    if (!is_prototxt(file.path)) plan.model.weights.reset();

    if (const std::optional<RunFiles> run = run_holding(file.path)) {
        const auto checkpoints = list_checkpoints(run->checkpoints());
        if (file.path.filename() == run->model().filename() && !checkpoints.empty())
            plan.model.path = checkpoints[0];
        if (!source) source = source_of(*run);
    }
    if (!source) {
        throw InputError(
            "{}: its weights go into a copy of the .caffemodel that it was made from, and none is "
            "known\n  name that file with --weights",
            file.path.string());
    }
    plan.source = *source;
    return plan;
}

}  // namespace espalier
