#include "kernels_cl/conv.h"

#include <algorithm>
#include <bit>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/files.h"
#include "kernels_cl/conv_vector.cl.h"
#include "kernels_cl/conv_wide.cl.h"
#include "kernels_cl/direct_conv.h"

namespace espalier {
namespace {

/// A panel and the weights or sums that meet it fit a first-level cache of 32 kB. The sparse kernel
/// reloads its sums for each chunk after few multiply-adds, so it gains from the larger panel.
constexpr std::int64_t dense_panel_bytes = 16 << 10;
constexpr std::int64_t sparse_panel_bytes = 24 << 10;

/// Output channels by vectors of pixels that a work-item keeps in registers.
struct Tile {
    std::int64_t rows;
    std::int64_t vectors;
};

/// How the kernels find their weights. Mirrors FORM in conv_vector.cl.
enum class Form { strided, packed, sparse };

/// Mirrors Division in conv_vector.cl.
struct Division {
    cl_int chunk;
    cl_int slab;
};

/// Vectors of 16 floats come with 32 registers; narrower ones may have only 16.
bool many_registers(const Device& device) {
    return device.lanes() == 16;
}

/// Three quarters of the registers hold sums, and the rest a row of the panel and a weight.
Tile dense_tile(const Device& device, const ConvShape& shape) {
    const std::int64_t most_rows = many_registers(device) ? 8 : 4;
    return {std::min<std::int64_t>(most_rows, std::bit_ceil<std::uint64_t>(shape.outputs)), 3};
}

/// Eight independent sums hide the latency of a multiply-add. A block with more than 16 spills.
Tile sparse_tile(const Device& device, std::int64_t rows) {
    if (rows == 1) return {1, 8};
    return {rows, many_registers(device) ? 4 : 3};
}

/// How many input channels go in a panel of about `bytes`, in chunks of even size.
std::int64_t chunk_for(const Device& device, const ConvShape& shape, Tile tile,
                       std::int64_t bytes) {
    const std::int64_t channel_bytes = shape.planes.taps() *
                                       panel_pitch(device, shape.planes, tile.vectors) *
                                       Device::element_bytes;
    const std::int64_t most =
        std::max<std::int64_t>(1, std::min(bytes, device.info().local_bytes / 2) / channel_bytes);
    return divide_up(shape.inputs, divide_up(shape.inputs, most));
}

/// Each slab packs its own panels, so slabs are as large as local memory and a share of the work
/// for each compute unit allow.
std::int64_t slab_for(const Device& device, const ConvShape& shape, Tile tile, std::int64_t tiles) {
    constexpr std::int64_t most_sum_bytes = 128 << 10;
    const std::int64_t block_bytes =
        tile.rows * tile.vectors * device.lanes() * Device::element_bytes;
    const std::int64_t most_blocks = std::max<std::int64_t>(
        1, std::min(most_sum_bytes, device.info().local_bytes / 4) / block_bytes);
    const std::int64_t blocks = divide_up(shape.outputs, tile.rows);
    const std::int64_t slabs =
        std::max(divide_up(blocks, most_blocks),
                 divide_up(device.info().compute_units, tiles * shape.groups));
    return divide_up(blocks, slabs) * tile.rows;
}

/// `leading` holds the input and the weights, whose form differs between dense and sparse.
Launch bind_vector(Device& device, const ConvShape& shape, Tile tile, std::int64_t chunk, Form form,
                   std::vector<Argument> leading, const Epilogue& epilogue, const Buffer& y) {
    const std::int64_t pixels = shape.planes.output_pixels();
    // A few pixels, as a linear layer has at batch 1, would leave most of a whole tile empty.
    tile.vectors = std::min<std::int64_t>(
        tile.vectors, std::bit_ceil<std::uint64_t>(divide_up(pixels, device.lanes())));
    // The panel may take what the sums leave of local memory, and one channel of a large window is
    // big.
    const auto panel_floats = [&] {
        return chunk * shape.planes.taps() * panel_pitch(device, shape.planes, tile.vectors);
    };
    while (tile.vectors > 1 &&
           panel_floats() * Device::element_bytes > device.info().local_bytes * 3 / 4)
        tile.vectors /= 2;
    const std::int64_t tiles = divide_up(pixels, tile.vectors * device.lanes());
    const std::int64_t slab = slab_for(device, shape, tile, tiles);
    const std::int64_t floats = slab * tile.vectors * device.lanes() + panel_floats();
    leading.insert(leading.end(), {y, planes_argument(shape.planes), channels_argument(shape),
                                   Division{static_cast<cl_int>(chunk), static_cast<cl_int>(slab)},
                                   local_floats(device, floats)});
    return bind_with_epilogue(device, conv_vector_cl, "conv",
                              panel_defines(shape.planes)
                                  .set("ROWS", tile.rows)
                                  .set("TILE", tile.vectors)
                                  .set("FORM", static_cast<int>(form)),
                              {tiles, divide_up(shape.outputs, slab), shape.groups},
                              std::move(leading), epilogue);
}

Launch bind_wide(Device& device, const ConvShape& shape, std::int64_t rows, bool sparse,
                 std::vector<Argument> leading, const Epilogue& epilogue, const Buffer& y) {
    leading.insert(leading.end(), {y, planes_argument(shape.planes), channels_argument(shape)});
    return bind_with_epilogue(
        device, conv_wide_cl, "conv",
        window_defines(shape.planes).set("ROWS", rows).set("SPARSE", sparse ? 1 : 0),
        {shape.planes.output_pixels(), divide_up(shape.outputs, rows), shape.groups},
        std::move(leading), epilogue);
}

Launch named(std::string name, Launch launch) {
    launch.name = std::move(name);
    return launch;
}

}  // namespace

Defines panel_defines(const Planes& planes) {
    return window_defines(planes).set("FLAT", planes.flat() ? 1 : 0);
}

std::int64_t panel_pitch(const Device& device, const Planes& planes, std::int64_t vectors) {
    return (vectors + (planes.flat() ? 0 : 1)) * device.lanes();
}

LocalFloats local_floats(const Device& device, std::int64_t count) {
    if (count * Device::element_bytes > device.info().local_bytes) {
        throw InputError(
            "its window needs {} of local memory, and {} has {}\n"
            "  use a smaller kernel, or set ESPALIER_KERNELS=wide",
            format_bytes(count * Device::element_bytes), device.info().name,
            format_bytes(device.info().local_bytes));
    }
    return {count};
}

Launch conv_dense(Device& device, const ConvShape& shape, const Buffer& x, const Buffer& weights,
                  const Epilogue& epilogue, const Buffer& y) {
    if (runs_depthwise(device, shape))
        return conv_depthwise(device, shape, x, weights, epilogue, y);
    if (runs_as_dot_products(device, shape))
        return conv_dot_products(device, shape, x, weights, epilogue, y);
    return reading_unfolded(device, shape.unfolding, x, [&](const Buffer& planes) {
        if (!device.wide()) {
            return conv_dense(device, shape, planes, weights,
                              {shape.filter_size(), shape.planes.taps()}, epilogue, y);
        }
        const std::int64_t rows =
            std::min<std::int64_t>(8, std::bit_ceil<std::uint64_t>(shape.outputs));
        return named("dense",
                     bind_wide(device, shape, rows, false, {planes, weights}, epilogue, y));
    });
}

Launch conv_dense(Device& device, const ConvShape& shape, const Buffer& x, const Buffer& weights,
                  const WeightOrder& order, const Epilogue& epilogue, const Buffer& y) {
    const Tile tile = dense_tile(device, shape);
    return named("dense",
                 bind_vector(device, shape, tile, chunk_for(device, shape, tile, dense_panel_bytes),
                             Form::strided,
                             {x, weights, order.output_step, order.input_step, order.mirrored},
                             epilogue, y));
}

bool gains_from_packing(const Device& device, const ConvShape& shape) {
    return !device.wide() && !runs_depthwise(device, shape) && !runs_as_dot_products(device, shape);
}

PackedWeights pack_dense(Device& device, const ConvShape& shape,
                         const std::vector<float>& weights) {
    const Tile tile = dense_tile(device, shape);
    return pack_weights(device, shape, weights,
                        {tile.rows, chunk_for(device, shape, tile, dense_panel_bytes), false});
}

PackedWeights pack_sparse(Device& device, const ConvShape& shape, const std::vector<float>& weights,
                          std::int64_t rows) {
    const std::int64_t chunk =
        device.wide() ? shape.inputs
                      : chunk_for(device, shape, sparse_tile(device, rows), sparse_panel_bytes);
    return pack_weights(device, shape, weights, {rows, chunk});
}

Launch conv_packed(Device& device, const ConvShape& shape, const Buffer& x,
                   const PackedWeights& weights, const Epilogue& epilogue, const Buffer& y) {
    const Launch launch = reading_unfolded(device, shape.unfolding, x, [&](const Buffer& planes) {
        const std::vector<Argument> leading{planes, weights.values, weights.starts,
                                            weights.positions};
        if (device.wide())
            return bind_wide(device, shape, weights.rows, true, leading, epilogue, y);
        return bind_vector(
            device, shape,
            weights.sparse ? sparse_tile(device, weights.rows) : dense_tile(device, shape),
            weights.chunk, weights.sparse ? Form::sparse : Form::packed, leading, epilogue, y);
    });
    return named(!weights.sparse     ? "dense"
                 : weights.rows == 1 ? "sparse"
                                     : "sparse_block4",
                 launch);
}

}  // namespace espalier
