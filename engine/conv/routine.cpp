#include "engine/conv/routine.h"

#include <algorithm>
#include <bit>

#include "engine/conv/bands.h"
#include "engine/conv/paired_rows.h"
#include "engine/conv/wide_schedule.h"
#include "engine/conv/winograd.h"

namespace espalier {
namespace {

/// The depthwise kernels keep a filter, and a vector for each phase of the stride, in private
/// memory.
constexpr std::int64_t most_taps = 256;
constexpr std::int64_t longest_stride = 8;

}  // namespace

Routine routine_for(const DeviceInfo& device, const ConvShape& shape, ConvKernel kernel) {
    if (kernel == ConvKernel::dense && runs_depthwise(shape)) return Routine::depthwise;
    if (device.wide()) return Routine::wide;
    if (kernel == ConvKernel::dense && runs_as_dot_products(shape)) return Routine::dot_products;
    if (kernel == ConvKernel::dense && winograd_side(device, shape) > 0) return Routine::winograd;
    return Routine::bands;
}

bool runs_depthwise(const ConvShape& shape) {
    return !shape.unfolding && shape.inputs == 1 && shape.outputs == 1 && shape.groups > 1 &&
           shape.planes.taps() <= most_taps && shape.planes.x.stride <= longest_stride;
}

bool runs_as_dot_products(const ConvShape& shape) {
    return !shape.unfolding && shape.groups == 1 && shape.planes.pointwise() &&
           shape.planes.output_pixels() == 1;
}

bool has_few_pixels(const DeviceInfo& device, const ConvShape& shape) {
    return is_native(device) && shape.planes.output_pixels() <= 4 * device.lanes();
}

Tile tile_for(const DeviceInfo& device, const ConvShape& shape, const ConvSchedule& schedule) {
    if (schedule.tile) return *schedule.tile;
    if (device.wide()) return plan_tiles(device, shape, schedule).tile;
    const bool roomy = device.vector_registers >= 32;
    const std::int64_t rows =
        schedule.kernel != ConvKernel::dense
            ? block_rows(schedule.kernel)
            : std::min<std::int64_t>(roomy ? 8 : 4, std::bit_ceil<std::uint64_t>(shape.outputs));
    // Three quarters of the registers hold sums, and the rest the inputs and a weight. A lone
    // weight is shared among as many vectors as there are registers to spare.
    if (schedule.kernel == ConvKernel::dense) return {rows, 3};
    const bool few = has_few_pixels(device, shape);
    if (rows == 1 && is_native(device)) return {rows, few ? 4 : !roomy ? 6 : 8};
    if (rows == 1) return {rows, 10};
    return {rows, !roomy ? 3 : is_native(device) && !few ? 5 : 4};
}

WeightForm weight_form(const DeviceInfo& device, const ConvShape& shape,
                       const ConvSchedule& schedule, const std::function<double()>& live) {
    const Tile tile = tile_for(device, shape, schedule);
    if (is_native(device) && schedule.kernel == ConvKernel::sparse) {
        return {.rows = 2,
                .chunk = paired_chunk(device, shape, tile),
                .paired = shape.planes.taps() <= most_paired_positions};
    }
    return {tile.rows, device.wide() ? shape.inputs : band_chunk(device, shape, tile, live()),
            schedule.kernel != ConvKernel::dense};
}

}  // namespace espalier
