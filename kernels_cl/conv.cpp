#include "kernels_cl/conv.h"

#include <algorithm>
#include <bit>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/files.h"
#include "kernels_cl/conv_vector.cl.h"
#include "kernels_cl/conv_wide.cl.h"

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
Launch bind_vector(Device& device, const ConvShape& shape, Tile tile, std::int64_t chunk,
                   bool sparse, std::vector<Argument> leading, bool mirrored,
                   const Epilogue& epilogue, const Buffer& y) {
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
    leading.insert(leading.end(), {epilogue.bias, y, planes_argument(shape.planes),
                                   channels_argument(shape), epilogue.relu, mirrored,
                                   Division{static_cast<cl_int>(chunk), static_cast<cl_int>(slab)},
                                   local_floats(device, floats)});
    return device.bind(conv_vector_cl, "conv",
                       panel_defines(shape.planes)
                           .set("ROWS", tile.rows)
                           .set("TILE", tile.vectors)
                           .set("SPARSE", sparse ? 1 : 0),
                       {tiles, divide_up(shape.outputs, slab), shape.groups}, std::move(leading));
}

Launch bind_wide(Device& device, const ConvShape& shape, std::int64_t rows, bool sparse,
                 std::vector<Argument> leading, const Epilogue& epilogue, const Buffer& y) {
    leading.insert(leading.end(), {epilogue.bias, y, planes_argument(shape.planes),
                                   channels_argument(shape), epilogue.relu});
    return device.bind(conv_wide_cl, "conv",
                       window_defines(shape.planes).set("ROWS", rows).set("SPARSE", sparse ? 1 : 0),
                       {shape.planes.output_pixels(), divide_up(shape.outputs, rows), shape.groups},
                       std::move(leading));
}

Launch named(std::string name, Launch launch) {
    launch.name = std::move(name);
    return launch;
}

/// Calls `visit(position, values)` for each entry of one block, over positions [begin, end).
template <class Visit>
void for_each_entry(const ConvShape& shape, const std::vector<float>& weights, std::int64_t rows,
                    std::int64_t group, std::int64_t first_output, std::int64_t begin,
                    std::int64_t end, Visit visit) {
    const float* filters = &weights[(group * shape.outputs + first_output) * shape.filter_size()];
    const std::int64_t present = std::min(rows, shape.outputs - first_output);
    std::vector<float> values(rows);
    for (std::int64_t position = begin; position < end; ++position) {
        for (std::int64_t r = 0; r < present; ++r)
            values[r] = filters[r * shape.filter_size() + position];
        if (std::ranges::any_of(values, [](float value) { return value != 0; }))
            visit(position, values);
    }
}

ConvShape shape_under(const std::vector<WindowAxis>& axes, std::int64_t images, std::int64_t groups,
                      std::int64_t inputs, std::int64_t outputs) {
    ConvShape shape{planes_under(axes, images), groups, inputs, outputs};
    if (axes.size() < 3) return shape;
    const WindowAxis& depth = axes[0];
    shape.planes.count *= depth.output;
    shape.inputs *= depth.kernel;
    if (depth.kernel == 1 && depth.stride == 1 && depth.pad_begin == 0 &&
        depth.input == depth.output)
        return shape;

    shape.unfolding = {{groups * inputs, images * depth.input, axes[1].input * axes[2].input},
                       AxisTaps(element_count({depth.kernel, shape.planes.count}))};
    for (std::int64_t plane = 0; plane < shape.planes.count; ++plane) {
        const std::vector<std::int64_t> sources = window_sources({depth}, plane % depth.output);
        for (std::int64_t tap = 0; tap < depth.kernel; ++tap) {
            if (sources[tap] < 0) continue;
            shape.unfolding->taps[tap * shape.planes.count + plane] = {
                {plane / depth.output * depth.input + sources[tap], 1}};
        }
    }
    return shape;
}

}  // namespace

ConvShape conv_shape(const Conv& conv, const Shape& input, const Shape& weight) {
    return shape_under(place_window(conv.window, input), input[0], conv.groups, weight[1],
                       weight[0] / conv.groups);
}

ConvShape conv_shape(const ConvTranspose& conv, const Shape& input, const Shape& weight) {
    return shape_under(place_transposed(conv.window, conv.output_padding, input), input[0],
                       conv.groups, weight[0] / conv.groups, weight[1]);
}

ConvShape linear_shape(const Shape& input, const Shape& weight) {
    return {{.x = {.input = input[0], .output = input[0]}}, 1, weight[1], weight[0]};
}

ChannelsArgument channels_argument(const ConvShape& shape) {
    return {static_cast<cl_int>(shape.groups), static_cast<cl_int>(shape.inputs),
            static_cast<cl_int>(shape.outputs)};
}

Launch apply_epilogue(Device& device, Rows channels, const Epilogue& epilogue, const Buffer& y) {
    if (!epilogue.bias.memory && !epilogue.relu) return in_sequence("scale_shift", {});
    return scale_shift(device, channels, y, {}, epilogue.bias, epilogue.relu, y);
}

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
                             false, {x, weights, order.output_step, order.input_step},
                             order.mirrored, epilogue, y));
}

std::int64_t count_entries(const ConvShape& shape, const std::vector<float>& weights,
                           std::int64_t rows) {
    std::int64_t entries = 0;
    for (std::int64_t group = 0; group < shape.groups; ++group) {
        for (std::int64_t m = 0; m < shape.outputs; m += rows) {
            for_each_entry(shape, weights, rows, group, m, 0, shape.filter_size(),
                           [&](auto, const auto&) { ++entries; });
        }
    }
    return entries;
}

SparseWeights upload_sparse(Device& device, const ConvShape& shape,
                            const std::vector<float>& weights, std::int64_t rows) {
    const std::int64_t chunk =
        device.wide() ? shape.inputs
                      : chunk_for(device, shape, sparse_tile(device, rows), sparse_panel_bytes);
    const std::int64_t chunk_size = chunk * shape.planes.taps();
    std::vector<cl_int> starts{0};
    std::vector<cl_int> positions;
    std::vector<float> values;
    for (std::int64_t group = 0; group < shape.groups; ++group) {
        for (std::int64_t begin = 0; begin < shape.filter_size(); begin += chunk_size) {
            for (std::int64_t m = 0; m < shape.outputs; m += rows) {
                for_each_entry(shape, weights, rows, group, m, begin,
                               std::min(begin + chunk_size, shape.filter_size()),
                               [&](std::int64_t position, const std::vector<float>& block) {
                                   positions.push_back(static_cast<cl_int>(position - begin));
                                   values.insert(values.end(), block.begin(), block.end());
                               });
                starts.push_back(static_cast<cl_int>(positions.size()));
            }
        }
    }
    return {rows, chunk, device.upload(starts), device.upload(positions), device.upload(values)};
}

Launch conv_sparse(Device& device, const ConvShape& shape, const Buffer& x,
                   const SparseWeights& weights, const Epilogue& epilogue, const Buffer& y) {
    return reading_unfolded(device, shape.unfolding, x, [&](const Buffer& planes) {
        const std::vector<Argument> leading{planes, weights.values, weights.starts,
                                            weights.positions};
        return named(weights.rows == 1 ? "sparse" : "sparse_block4",
                     device.wide()
                         ? bind_wide(device, shape, weights.rows, true, leading, epilogue, y)
                         : bind_vector(device, shape, sparse_tile(device, weights.rows),
                                       weights.chunk, true, leading, false, epilogue, y));
    });
}

}  // namespace espalier
