#include "kernels_cl/device/peak.h"

#include "engine/fastest.h"
#include "kernels_cl/device/peak.cl.h"

namespace espalier {

double measure_peak_gflops(Device& device) {
    const std::int64_t items = device.info().compute_units * (device.wide() ? 2048 : 64);
    const std::int64_t steps = device.wide() ? 4096 : 16384;
    const Launch chains =
        device.bind(peak_cl, "peak", {}, {items}, {device.allocate(1), 0.5F, steps});
    const double ms = least_ms(device, {&chains, 1}, 20)[0];
    return 2e-6 * static_cast<double>(items * steps * shared::PEAK_CHAINS * device.lanes()) / ms;
}

}  // namespace espalier
