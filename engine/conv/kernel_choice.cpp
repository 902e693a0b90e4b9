#include "engine/conv/kernel_choice.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/arithmetic.h"
#include "engine/conv/packed_weights.h"
#include "engine/conv/routine.h"
#include "engine/conv/wide_schedule.h"
#include "engine/conv/winograd.h"

namespace espalier {
namespace {

/// Beside the dense kernel in bands. Scattered weights lose by short lists, by few pixels, and by
/// the copies that a window needs.
double native_cost(ConvKernel kernel, const ConvShape& shape, std::int64_t vectors) {
    if (kernel == ConvKernel::sparse_block4) return vectors < 2 ? 2.0 : 1.15;
    if (vectors < 4) return vectors < 2 ? 7.0 : 3.0;
    return 1.85 + 10 / real(shape.filter_size()) + (vectors == 4 ? 0.3 : 0) +
           (shape.planes.taps() > 1 ? 0.4 + 12 / real(shape.outputs) : 0);
}

/// What one stored weight costs. A lone weight needs a load for each multiply-add, and a block
/// shares that load among four; with under four vectors of pixels, a lone weight also waits for the
/// multiply-add before it. A wide work-item works out an address for each load too. The figures are
/// above those of bench_layers, so a close call goes dense. Of the GPUs', only NVIDIA's have been
/// measured, with bench_schedules.
double weight_cost(ConvKernel kernel, const DeviceInfo& device, const ConvShape& shape) {
    const bool wide = device.wide();
    const std::int64_t vectors = divide_up(shape.planes.output_pixels(), device.lanes());
    // Dense dot products fill their vectors, where the others have one pixel in each.
    if (!wide && runs_as_dot_products(shape) && kernel != ConvKernel::dense)
        return kernel == ConvKernel::sparse ? 24 : 8;
    if (is_native(device) && kernel != ConvKernel::dense)
        return native_cost(kernel, shape, vectors) / winograd_share(device, shape);
    if (wide && family_of(device) == GpuFamily::nvidia && kernel != ConvKernel::dense)
        return kernel == ConvKernel::sparse ? 8 : 3;
    switch (kernel) {
        case ConvKernel::dense:
            break;
        case ConvKernel::sparse:
            if (wide) return 5.0;
            return vectors < 4 ? 7.0 : 2.6;
        case ConvKernel::sparse_block4:
            return wide ? 2.0 : 1.25;
    }
    return 1;
}

}  // namespace

StoredWeights count_stored_weights(const ConvShape& shape, const std::vector<float>& weights) {
    StoredWeights stored{{ConvKernel::dense, std::ssize(weights)}};
    for (const ConvKernel kernel : {ConvKernel::sparse, ConvKernel::sparse_block4}) {
        const std::int64_t rows = block_rows(kernel);
        stored[kernel] = rows * count_entries(shape, weights, rows);
    }
    return stored;
}

KernelChoice choose_kernel(const DeviceInfo& device, const ConvShape& shape,
                           const StoredWeights& stored) {
    const auto cost = [&](const auto& entry) {
        return static_cast<double>(entry.second) * weight_cost(entry.first, device, shape);
    };
    const ConvKernel kernel = std::ranges::min_element(stored, {}, cost)->first;
    if (kernel != ConvKernel::dense) return {kernel};
    const auto percent = [&](ConvKernel other) {
        return 100 - 100 / weight_cost(other, device, shape);
    };
    const auto count = [&](ConvKernel form) { return static_cast<double>(stored.at(form)); };
    const double empty_blocks =
        std::max(0.0, 1 - count(ConvKernel::sparse_block4) / count(ConvKernel::dense));
    return {
        kernel,
        fmt::format(
            "sparse pays above {:.0f}% zeros, or {:.0f}% in blocks of 4, of which it has {:.0f}%",
            percent(ConvKernel::sparse), percent(ConvKernel::sparse_block4), 100 * empty_blocks)};
}

}  // namespace espalier
