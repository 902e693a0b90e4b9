#include "kernels_cl/train/conv.h"

#include <algorithm>
#include <bit>

#include "base/arithmetic.h"
#include "kernels_cl/columns.h"
#include "kernels_cl/direct_conv.h"
#include "kernels_cl/pointwise.h"
#include "kernels_cl/train/add_slices.cl.h"

#include "kernels_cl/train/conv_weights.cl.h"
#include "kernels_cl/train/gemm.h"

namespace espalier {
namespace {

Matrices column_matrices(Device& device, const ConvShape& shape, const Buffer& input) {
    return {room_for_columns(device, shape, input), shape.filter_size(),
            shape.planes.output_pixels()};
}

/// At stride 1, dx is a convolution of dy with the mirrored filters, inputs and outputs swapped.
Launch mirrored_conv(Device& device, const ConvShape& shape, const Buffer& dy,
                     const Buffer& weights, const Buffer& dx) {
    const auto reversed = [](WindowAxis axis) {
        std::swap(axis.input, axis.output);
        axis.pad_begin = axis.span() - 1 - axis.pad_begin;
        axis.pad_end = axis.span() - 1 - axis.pad_end;
        return axis;
    };
    const Planes planes{shape.planes.count, reversed(shape.planes.y), reversed(shape.planes.x)};
    return conv_dense(device, {planes, shape.groups, shape.outputs, shape.inputs}, dy, weights,
                      {planes.taps(), shape.filter_size(), true}, {}, dx);
}

/// The transposed weights times dy.
Launch column_gradient(Device& device, const ConvShape& shape, const Buffer& dy,
                       const Buffer& weights, const Matrices& columns) {
    if (device.wide()) {
        return gemm(device, shape.groups, {weights, shape.outputs, columns.rows, true},
                    {dy, shape.outputs, columns.columns}, columns.buffer);
    }
    return conv_dense(device, column_product(shape), dy, weights, {1, columns.rows}, {},
                      columns.buffer);
}

Launch tiled_weight_gradient(Device& device, const ConvShape& shape, const Buffer& x,
                             const Buffer& dy, const Buffer& dw) {
    const std::int64_t rows = std::min<std::int64_t>(device.lanes() == 16 ? 8 : 4,
                                                     std::bit_ceil<std::uint64_t>(shape.outputs));
    constexpr std::int64_t columns = 3;
    const std::int64_t taps = shape.planes.taps();
    // The panel streams from the second-level cache; each copy of dy serves the whole of it.
    constexpr std::int64_t most_panel_bytes = 256 << 10;
    const std::int64_t budget =
        std::min(most_panel_bytes, device.info().local_bytes) / Device::element_bytes;
    const auto floats = [&](std::int64_t span, std::int64_t chunk) {
        return chunk * taps * panel_pitch(device, shape.planes, span) +
               rows * span * device.lanes();
    };
    // The rows of dy stay in the first-level cache, and a long span spreads the cost of summing
    // lanes.
    std::int64_t span = 512 / device.lanes();
    while (span > 1 && floats(span, 1) > budget) span /= 2;
    const std::int64_t most =
        std::max<std::int64_t>(1, (budget - floats(span, 0)) / (floats(span, 1) - floats(span, 0)));
    const std::int64_t chunk = divide_up(shape.inputs, divide_up(shape.inputs, most));
    const std::int64_t chunks = divide_up(shape.inputs, chunk);

    // The count of slices decides the order of additions, so it depends on the shape alone, and not
    // on how many cores there are today.
    constexpr std::int64_t wanted_items = 32;
    const std::int64_t size = shape.groups * shape.outputs * shape.filter_size();
    const std::int64_t pixels = shape.planes.output_pixels();
    const std::int64_t slice_pixels = round_up(
        divide_up(pixels, divide_up(wanted_items, chunks * shape.groups)), span * device.lanes());
    const std::int64_t slices = divide_up(pixels, slice_pixels);

    const Buffer sums = slices == 1 ? dw : device.workspace(element_count({slices, size}));
    Launch products = device.bind(
        conv_weights_cl, "conv_weights",
        panel_defines(shape.planes).set("ROWS", rows).set("COLUMNS", columns).set("SPAN", span),
        {chunks, slices, shape.groups},
        {x, dy, sums, planes_argument(shape.planes), channels_argument(shape), chunk, slice_pixels,
         local_floats(device, floats(span, chunk))});
    if (slices == 1) return products;
    const std::int64_t piece = piece_size(device, size, device.lanes());
    return in_sequence("conv_weights", {products, device.bind(add_slices_cl, "add_slices", {},
                                                              {divide_up(size, piece)},
                                                              {sums, dw, slices, size, piece})});
}

}  // namespace

Launch conv_forward(Device& device, const ConvShape& shape, const Buffer& x, const Buffer& weights,
                    const Epilogue& epilogue, const Buffer& y) {
    if (!device.wide()) return conv_dense(device, shape, x, weights, epilogue, y);
    return reading_unfolded(device, shape.unfolding, x, [&](const Buffer& planes) {
        const Matrices columns = column_matrices(device, shape, planes);
        return in_sequence(
            "gemm", {to_columns(device, shape, planes, columns.buffer),
                     gemm(device, shape.groups, {weights, shape.outputs, columns.rows}, columns, y),
                     apply_bias(device, {shape.groups * shape.outputs, columns.columns},
                                epilogue.bias, epilogue.relu, y)});
    });
}

Launch conv_input_gradient(Device& device, const ConvShape& shape, const Buffer& dy,
                           const Buffer& weights, const Buffer& dx) {
    if (runs_depthwise(device, shape))
        return conv_depthwise_transposed(device, shape, dy, weights, {}, dx);
    return writing_unfolded(device, shape.unfolding, dx, [&](const Buffer& planes) {
        if (!device.wide() && shape.planes.y.stride == 1 && shape.planes.x.stride == 1)
            return mirrored_conv(device, shape, dy, weights, planes);
        const Matrices columns = column_matrices(device, shape, planes);
        return in_sequence("conv_inputs", {column_gradient(device, shape, dy, weights, columns),
                                           from_columns(device, shape, columns.buffer, planes)});
    });
}

Launch conv_weight_gradient(Device& device, const ConvShape& shape, const Buffer& x,
                            const Buffer& dy, const Buffer& dw) {
    return reading_unfolded(device, shape.unfolding, x, [&](const Buffer& planes) {
        if (!device.wide()) return tiled_weight_gradient(device, shape, planes, dy, dw);
        Matrices columns = column_matrices(device, shape, planes);
        columns.transposed = true;
        return in_sequence("gemm", {to_columns(device, shape, planes, columns.buffer),
                                    gemm(device, shape.groups, {dy, shape.outputs, columns.columns},
                                         columns, dw)});
    });
}

}  // namespace espalier
