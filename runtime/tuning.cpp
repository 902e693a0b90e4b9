#include "runtime/tuning.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"

namespace espalier {
namespace {

std::string record_of(ConvKernel kernel) {
    return fmt::format("espalier-tuning 1 {}\n", static_cast<int>(kernel));
}

}  // namespace

Tuning::Tuning(const DeviceInfo& device, std::filesystem::path folder)
    : identity_(fmt::format("{}\n{}\n{}\n{} {} {}\n", device.platform, device.name, device.driver,
                            kernel_shape_names.of(device.shape), device.vector_width,
                            device.compute_units)),
      folder_(std::move(folder)) {}

std::filesystem::path Tuning::file_for(const ConvShape& shape, const StoredWeights& stored) const {
    std::string key = fmt::format("{}{}{} {}", identity_, window_defines(shape.planes).text,
                                  fmt::join(planes_argument(shape.planes), " "),
                                  fmt::join(channels_argument(shape), " "));
    for (const auto& form : stored) key += fmt::format(" {}", form.second);
    return folder_ / fmt::format("tuning-{:016x}.txt", hash_bytes(key));
}

std::optional<ConvKernel> Tuning::find(const ConvShape& shape, const StoredWeights& stored) const {
    if (folder_.empty()) return std::nullopt;
    const std::filesystem::path file = file_for(shape, stored);
    if (std::error_code missing; !std::filesystem::exists(file, missing)) return std::nullopt;
    try {
        const std::string record = read_file(file);
        for (const auto& form : stored) {
            if (record == record_of(form.first)) return form.first;
        }
    } catch (const InputError&) {
        // The default choice serves.
    }
    return std::nullopt;
}

void Tuning::remember(const ConvShape& shape, const StoredWeights& stored,
                      ConvKernel kernel) const {
    if (folder_.empty())
        throw StorageError(
            "there is no cache folder to keep the tuning in\n  set ESPALIER_CACHE to one");
    make_folder(folder_);
    write_file(file_for(shape, stored), record_of(kernel));
}

ConvKernel fastest_kernel(Device& device, const std::map<ConvKernel, Launch>& launches) {
    constexpr int rounds = 9;
    constexpr double sparse_handicap = 1.03;
    std::map<ConvKernel, double> best;
    for (int round = 0; round < rounds; ++round) {
        for (const auto& [kernel, launch] : launches) {
            const double ms = device.profile({&launch, 1})[0].ms *
                              (kernel == ConvKernel::dense ? 1 : sparse_handicap);
            best[kernel] = round == 0 ? ms : std::min(best[kernel], ms);
        }
    }
    return std::ranges::min_element(best, {}, [](const auto& entry) { return entry.second; })
        ->first;
}

}  // namespace espalier
