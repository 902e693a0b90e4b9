#include "pipeline/compress/setting.h"

#include <algorithm>
#include <cmath>

#include "pipeline/model/model_and_data.h"
#include "pipeline/model/model_detector.h"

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

SearchSetting::SearchSetting(Config given)
    : config(std::move(given)), plan(plan_for_search(config)), test(verdict_samples(config, plan)) {
    if (config.exported.quantizes()) config.exported = plan.config.exported;
}

}  // namespace espalier
