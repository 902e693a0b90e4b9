#include "pipeline/run/training_tuning.h"

#include <nlohmann/json.hpp>

#include "base/cache_folder.h"
#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"
#include "kernels_cl/train/conv/gemm.h"

namespace espalier {
namespace {

constexpr int file_version = 1;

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

std::filesystem::path training_tuning_file(const DeviceInfo& device) {
    return default_cache_folder() /
           fmt::format("training-{:016x}.json", hash_bytes(training_device_name(device)));
}

TrainingTuning remembered_training_tuning(const DeviceInfo& device, Observer& observer) {
    const std::filesystem::path file = training_tuning_file(device);
    std::error_code ignored;
    if (default_cache_folder().empty() || !std::filesystem::exists(file, ignored)) return {};
    if (const auto tuning = read_tuning(file); tuning && tuning->is_for(device)) return *tuning;
    observer.warn(file.string() +
                  ": this tuning cannot be used, and is passed over; `espalier tune` replaces it");
    return {};
}

void remember_training_tuning(const TrainingTuning& tuning, const std::filesystem::path& file) {
    nlohmann::json document{{"version", file_version},
                            {"device", tuning.device},
                            {"gemm", tuning.gemm},
                            {"methods", nlohmann::json::object()}};
    for (const auto& [work, method] : tuning.methods)
        document["methods"][work] = conv_method_names.of(method);
    write_file(file, document.dump(1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n');
}

}  // namespace espalier
