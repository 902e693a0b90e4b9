#include "runtime/tuning.h"

#include <fmt/core.h>

#include <algorithm>

namespace espalier {
namespace {

auto same_work_as(const TunedKernel& one) {
    return [&](const TunedKernel& other) {
        return one.layer == other.layer && one.input == other.input && one.device == other.device;
    };
}

}  // namespace

std::string tuning_name(const DeviceInfo& device) {
    // Packs store this text, so it never changes.
    return fmt::format(
        "{} ({} units, {})", device.name, device.compute_units,
        device.shape == KernelShape::wide ? "wide" : fmt::format("vector {}", device.vector_width));
}

std::optional<ConvKernel> find_kernel(const Tuning& tuning, const TunedKernel& wanted) {
    const auto found = std::ranges::find_if(tuning, same_work_as(wanted));
    return found == tuning.end() ? std::nullopt : std::optional(found->kernel);
}

void record_kernel(Tuning& tuning, const TunedKernel& tuned) {
    std::erase_if(tuning, same_work_as(tuned));
    tuning.push_back(tuned);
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
