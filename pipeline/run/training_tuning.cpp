#include "pipeline/run/training_tuning.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"
#include "boards/tuning_store.h"
#include "trainer/objective.h"

namespace espalier {
namespace {

constexpr int file_version = 1;
constexpr double default_minutes = 5;

std::filesystem::path file_for(const DeviceInfo& device) {
    return default_cache_folder() /
           fmt::format("training-{:016x}.json", hash_bytes(training_device_name(device)));
}

void remember(const TrainingTuning& tuning, const std::filesystem::path& file) {
    nlohmann::json document{{"version", file_version},
                            {"device", tuning.device},
                            {"gemm", tuning.gemm},
                            {"methods", nlohmann::json::object()}};
    for (const auto& [work, method] : tuning.methods)
        document["methods"][work] = conv_method_names.of(method);
    write_file(file, document.dump(1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n');
}

std::optional<TrainingTuning> read_tuning(const std::filesystem::path& file) try {
    const auto document = nlohmann::json::parse(read_file(file));
    if (document.at("version") != file_version) return std::nullopt;
    TrainingTuning tuning{document.at("device").get<std::string>(),
                          document.at("gemm").get<GemmParameters>()};
    for (const auto& entry : document.at("methods").items())
        tuning.methods[entry.key()] = conv_method_names.parse(entry.value().get<std::string>());
    return is_usable(tuning.gemm) ? std::optional(tuning) : std::nullopt;
} catch (const InputError&) {
    return std::nullopt;
} catch (const nlohmann::json::exception&) {
    return std::nullopt;
}

}  // namespace

TrainingTuning remembered_training_tuning(const DeviceInfo& device,
                                          const std::function<void(const std::string&)>& warn) {
    const std::filesystem::path file = file_for(device);
    std::error_code ignored;
    if (default_cache_folder().empty() || !std::filesystem::exists(file, ignored)) return {};
    if (const auto tuning = read_tuning(file); tuning && tuning->is_for(device)) return *tuning;
    if (warn) {
        warn(file.string() +
             ": this tuning cannot be used, and is passed over; `espalier tune` replaces it");
    }
    return {};
}

TuningReport tune_training(Device& device, const RunPlan* plan, std::optional<double> minutes,
                           const std::function<void(const std::string&)>& notify) {
    check_can_remember_tuning();
    TuningReport report{device.info().name, file_for(device.info())};
    TrainingTuning tuning = remembered_training_tuning(device.info());
    tuning.device = training_device_name(device.info());
    make_folder(default_cache_folder());
    remember(tuning, report.file);

    set_gemm_parameters(device, tuning.gemm);
    if (const double limit = minutes.value_or(tuning.gemm.empty() ? default_minutes : 0);
        limit > 0) {
        notify(fmt::format("tuning CLBlast, for at most {:g} min", limit));
        report.gemm = tune_gemm(device, 60 * limit, [&](const GemmTuning& so_far) {
            notify(fmt::format("  trial {}: the best has {:.1f} GFLOP/s", so_far.trials,
                               so_far.gflops));
        });
        tuning.gemm = report.gemm->parameters;
        remember(tuning, report.file);
    }
    std::set<std::string> done;
    for (std::size_t i = 0; plan != nullptr && i < plan->stages.size(); ++i) {
        const StageSettings& stage = plan->stages[i].settings;
        if (!stage.trains()) continue;
        const auto begin_layer = [&](const std::string& layer) {
            notify(fmt::format("timing {} for stage '{}'", layer, stage.name));
        };
        const Graph graph = graph_for_loss(*plan->starts[i].graph, stage.loss);
        const std::vector<PassTrial> trials = at_place(place_of_stage(plan->config, i), [&] {
            return tune_layers(device, graph, inputs_at_batch(graph, stage.batch), done, tuning,
                               begin_layer);
        });
        report.trials.insert(report.trials.end(), trials.begin(), trials.end());
        remember(tuning, report.file);
    }
    return report;
}

}  // namespace espalier
