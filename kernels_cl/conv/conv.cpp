#include "kernels_cl/conv/conv.h"

#include <algorithm>
#include <bit>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/files.h"
#include "engine/conv/routine.h"
#include "engine/unfolding.h"
#include "kernels_cl/conv/band_conv.h"
#include "kernels_cl/conv/conv_vector.cl.h"
#include "kernels_cl/conv/direct_conv.h"
#include "kernels_cl/wide/strips.h"
#include "kernels_cl/wide/tiles.h"

namespace espalier {
namespace {

/// A panel and the weights that meet it fit a first-level cache of 32 kB.
constexpr std::int64_t panel_bytes = 16 << 10;

/// How many input channels go in a panel, in chunks of even size.
std::int64_t chunk_for(const Device& device, const ConvShape& shape, Tile tile) {
    const std::int64_t channel_bytes =
        shape.planes.taps() * panel_pitch(device, shape.planes, tile.vectors) * float_bytes;
    const std::int64_t most = std::max<std::int64_t>(
        1, std::min(panel_bytes, device.info().local_bytes / 2) / channel_bytes);
    return divide_up(shape.inputs, divide_up(shape.inputs, most));
}

/// Each slab packs its own panels, so slabs are as large as local memory and a share of the work
/// for each compute unit allow.
std::int64_t slab_for(const Device& device, const ConvShape& shape, Tile tile, std::int64_t tiles) {
    constexpr std::int64_t most_sum_bytes = 128 << 10;
    const std::int64_t block_bytes = tile.rows * tile.vectors * device.lanes() * float_bytes;
    const std::int64_t most_blocks = std::max<std::int64_t>(
        1, std::min(most_sum_bytes, device.info().local_bytes / 4) / block_bytes);
    const std::int64_t blocks = divide_up(shape.outputs, tile.rows);
    const std::int64_t slabs =
        std::max(divide_up(blocks, most_blocks),
                 divide_up(device.info().compute_units, tiles * shape.groups));
    return divide_up(blocks, slabs) * tile.rows;
}

}  // namespace

Defines panel_defines(const Planes& planes) {
    return window_defines(planes).set("FLAT", planes.flat() ? 1 : 0);
}

std::int64_t panel_pitch(const Device& device, const Planes& planes, std::int64_t vectors) {
    return (vectors + (planes.flat() ? 0 : 1)) * device.lanes();
}

LocalFloats local_floats(const Device& device, std::int64_t count) {
    if (count * float_bytes > device.info().local_bytes) {
        throw InputError(
            "its window needs {} of local memory, and {} has {}\n"
            "  use a smaller kernel, or set ESPALIER_KERNELS=wide",
            format_bytes(count * float_bytes), device.info().name,
            format_bytes(device.info().local_bytes));
    }
    return {count};
}

Launch convolve(Device& device, const ConvCall& call) {
    const Routine routine = routine_for(device.info(), call.shape, call.schedule.kernel);
    if (routine == Routine::depthwise && device.wide()) return depthwise_in_strips(device, call);
    if (!takes_packed_weights(routine))
        return conv_dense(device, call.shape, call.x, call.weights.values, call.epilogue, call.y);
    Launch launch =
        reading_unfolded(device, call.shape.unfolding, call.x, [&](const Buffer& planes) {
            return routine == Routine::wide ? conv_in_tiles(device, call, planes)
                                            : conv_in_bands(device, call, planes);
        });
    return renamed(std::string(kernel_name(call.schedule.kernel)), std::move(launch));
}

Launch conv_dense(Device& device, const ConvShape& shape, const Buffer& x, const Buffer& weights,
                  const Epilogue& epilogue, const Buffer& y) {
    const Routine routine = routine_for(device.info(), shape);
    if (routine == Routine::depthwise)
        return conv_depthwise(device, shape, x, weights, epilogue, y);
    if (routine == Routine::dot_products)
        return conv_dot_products(device, shape, x, weights, epilogue, y);
    return reading_unfolded(device, shape.unfolding, x, [&](const Buffer& planes) {
        return conv_dense(device, shape, planes, weights,
                          {shape.filter_size(), shape.planes.taps()}, epilogue, y);
    });
}

Launch conv_dense(Device& device, const ConvShape& shape, const Buffer& x, const Buffer& weights,
                  const WeightOrder& order, const Epilogue& epilogue, const Buffer& y) {
    Tile tile = tile_for(device.info(), shape);
    const std::int64_t chunk = chunk_for(device, shape, tile);
    const std::int64_t pixels = shape.planes.output_pixels();
    // A few pixels, as a linear layer has at batch 1, would leave most of a whole tile empty.
    tile.vectors = std::min<std::int64_t>(
        tile.vectors, std::bit_ceil<std::uint64_t>(divide_up(pixels, device.lanes())));
    // The panel may take what the sums leave of local memory, and one channel of a large window is
    // big.
    const auto panel_floats = [&] {
        return chunk * shape.planes.taps() * panel_pitch(device, shape.planes, tile.vectors);
    };
    while (tile.vectors > 1 && panel_floats() * float_bytes > device.info().local_bytes * 3 / 4)
        tile.vectors /= 2;
    const std::int64_t tiles = divide_up(pixels, tile.vectors * device.lanes());
    const std::int64_t slab = slab_for(device, shape, tile, tiles);
    const std::int64_t floats = slab * tile.vectors * device.lanes() + panel_floats();
    Launch launch = bind_with_epilogue(
        device, conv_vector_cl, "conv",
        panel_defines(shape.planes).set("ROWS", tile.rows).set("TILE", tile.vectors),
        {tiles, divide_up(shape.outputs, slab), shape.groups},
        {x, weights, order.output_step, order.input_step, order.mirrored, y,
         planes_argument(shape.planes), channels_argument(shape), chunk, slab,
         local_floats(device, floats)},
        epilogue);
    return renamed("dense", std::move(launch));
}

}  // namespace espalier
