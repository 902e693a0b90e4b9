#include "pipeline/compress/setting.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/batches/variation.h"
#include "data/folders/recognize_format.h"
#include "pipeline/model/model_and_data.h"
#include "pipeline/model/model_detector.h"
#include "pipeline/model/model_pixels.h"

namespace espalier {
namespace {

/// For the search and the verdict together.
double share_to_hold(std::int64_t samples) {
    constexpr double usual = 0.35;
    constexpr double most_samples = 10'000;
    return std::ceil(100 * std::min(usual, most_samples / static_cast<double>(samples))) / 100;
}

/// Asking for int8 makes a plan load the training data, and suit the rounding to the board.
RunPlan plan_for_search(Config config) {
    config.exported.quantization.precision = Precision::int8;
    return plan_run(scored_on_set_aside(std::move(config)), "", Purpose::run);
}

Dataset verdict_samples(const Config& config, const RunPlan& plan) {
    std::vector<std::string> warned;
    return load_test_data(plan.graph, plan.detector, config, warned);
}

/// Arrays of floats are not scaled, so pixels from 0 to 255 in them are far outside what normalised
/// ones could be.
void refuse_raw_pixels(const Graph& graph, const DataSettings& data, const Tensor& inputs) {
    constexpr double far = 4;
    const std::optional<Normalization> meant =
        data.normalized ? normalization_from_metadata(graph.metadata) : data.normalization;
    if (!meant || data.format != DataFormat::npy || plain_pixels(graph) || !holds_floats(data.path))
        return;
    const double reach = (255 * meant->scale + std::abs(std::ranges::max(meant->mean))) /
                         std::ranges::min(meant->std);
    const std::vector<float>& values = inputs.values;
    const double size =
        std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0) /
                  static_cast<double>(values.size()));
    if (size <= far * reach) return;
    throw InputError(
        "its samples would reach the model at about {:.3g}, and normalised pixels are within "
        "{:.3g}\n"
        "  floats are not divided by 255: give pixels as uint8, or normalise them as for training",
        size, reach);
}

void refuse_one_hot(const Tensor& targets) {
    const auto ones = std::ranges::count(targets.values, 1);
    if (ones != targets.shape[0] || count_zeros(targets) < ones ||
        ones + count_zeros(targets) != std::ssize(targets.values))
        return;
    throw InputError(
        "its targets look like one-hot labels, and would be scored as values\n"
        "  give each sample's class as an integer or, if they are values, set model.task: values");
}

}  // namespace

Config with_three_splits(Config config) {
    constexpr std::int64_t fewest = 8;
    DataSettings& data = *config.data;
    if (data.validation)
        throw InputError(
            "compress holds samples out by itself\n  for another share, set data.set_aside");
    const Graph graph = load_model(model_file_of(config)).graph;
    const std::optional<Detector> detector = choose_detector(graph, config).detector;
    const auto load = [&] {
        return load_data_for(graph, detector, config, Split::train, Wanted::nothing);
    };
    const std::int64_t samples = load().size();
    if (samples < fewest) {
        throw InputError(
            "{}: has only {} samples to fit on, and {} are the fewest\n  some hundreds serve well",
            data.path.string(), samples, fewest);
    }
    if (!data.test_fraction && !data.test_last) {
        data.test_fraction = share_to_hold(samples);
        try {
            load();
        } catch (const InputError&) {  // It has a test split of its own.
            data.test_fraction.reset();
        }
    }
    if (!data.set_aside) data.set_aside = 0.5;
    return config;
}

Config scored_on_set_aside(Config config) {
    config.data->scores_set_aside = true;
    return config;
}

SearchSetting::SearchSetting(Config given, bool mirrors)
    : config(std::move(given)),
      plan(plan_for_search(config)),
      test(verdict_samples(config, plan)),
      may_mirror(mirrors) {
    if (config.exported.quantizes()) config.exported = plan.config.exported;
    // Refitting mirrors photographs too, and the search's own samples would show any harm.
    const TargetKind kind = test.target_kind();
    if (may_mirror && (kind == TargetKind::masks ||
                       (kind == TargetKind::classes && are_photographs(test.input_shapes(1)))))
        config.data->flip = true;

    constexpr std::int64_t enough = 32;
    std::vector<std::int64_t> some(std::min(enough, test.size()));
    std::iota(some.begin(), some.end(), 0);
    Batch batch;
    test.fill(some, batch);
    at_place(config.data->path.string(), [&] {
        refuse_raw_pixels(plan.source(), *config.data, batch.inputs[0]);
        if (kind == TargetKind::values && !config.model->task) refuse_one_hot(batch.targets);
    });
}

}  // namespace espalier
