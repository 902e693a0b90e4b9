#include "runtime/tuning.h"

#include <fmt/core.h>

#include <algorithm>

namespace espalier {
namespace {

auto same_work_as(const TunedKernel& one) {
    return [&](const TunedKernel& other) {
        return one.layer == other.layer && one.input == other.input && one.device == other.device &&
               (other.driver.empty() || other.driver == one.driver);
    };
}

}  // namespace

std::string tuning_name(const DeviceInfo& device) {
    // Packs store this text, so it never changes. The native engine's has no threads, since a
    // schedule changes the rounding.
    if (is_native(device)) return fmt::format("{} (native {})", device.name, device.driver);
    return fmt::format(
        "{} ({} units, {})", device.name, device.compute_units,
        device.shape == KernelShape::wide ? "wide" : fmt::format("vector {}", device.vector_width));
}

std::optional<ConvSchedule> find_schedule(const Tuning& tuning, const TunedKernel& wanted) {
    const auto found = std::ranges::find_if(tuning, same_work_as(wanted));
    return found == tuning.end() ? std::nullopt : std::optional(found->schedule);
}

void record_kernel(Tuning& tuning, const TunedKernel& tuned) {
    std::erase_if(tuning, [&](const TunedKernel& other) {
        return same_work_as(tuned)(other) || same_work_as(other)(tuned);
    });
    tuning.push_back(tuned);
}

}  // namespace espalier
