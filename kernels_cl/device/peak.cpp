#include "kernels_cl/device/peak.h"

#include <algorithm>

#include "kernels_cl/device/peak.cl.h"

namespace espalier {

double measure_peak_gflops(Device& device) {
    constexpr std::int64_t chains = 12;  // CHAINS in peak.cl.
    const std::int64_t items = device.info().compute_units * (device.wide() ? 2048 : 64);
    const std::int64_t steps = device.wide() ? 4096 : 16384;
    const std::vector runs(
        20, device.bind(peak_cl, "peak", {}, {items}, {device.allocate(1), 0.5F, steps}));
    const double ms = std::ranges::min(device.profile(runs), {}, &Interval::ms).ms;
    return 2e-6 * static_cast<double>(items * steps * chains * device.lanes()) / ms;
}

}  // namespace espalier
