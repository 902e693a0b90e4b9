#include "kernels_cl/train/conv/conv_weights.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "engine/conv/routine.h"
#include "kernels_cl/tensor/pointwise.h"
#include "kernels_cl/train/conv/add_slices.cl.h"
#include "kernels_cl/train/conv/conv_weights.cl.h"
#include "kernels_cl/train/conv/wide_weights.cl.h"

namespace espalier {
namespace {

/// `bind` makes the launch that writes `slices` of partial sums to the buffer that it is given.
Launch summed_over_slices(Device& device, std::int64_t slices, std::int64_t size, const Buffer& dw,
                          const std::function<Launch(const Buffer&)>& bind) {
    if (slices == 1) return in_sequence("dense", {bind(dw)});
    const Buffer sums = device.workspace(element_count({slices, size}));
    const std::int64_t piece = piece_size(device, size, device.lanes());
    return in_sequence(
        "dense", {bind(sums), device.bind(add_slices_cl, "add_slices", {}, {divide_up(size, piece)},
                                          {sums, dw, slices, size, piece})});
}

}  // namespace

Launch tiled_weight_gradient(Device& device, const ConvShape& shape, const Buffer& x,
                             const Buffer& dy, const Buffer& dw) {
    const std::int64_t rows = tile_for(device.info(), shape).rows;
    constexpr std::int64_t columns = 3;
    const std::int64_t taps = shape.planes.taps();
    // The panel streams from the second-level cache; each copy of dy serves the whole of it.
    constexpr std::int64_t most_panel_bytes = 256 << 10;
    const std::int64_t budget = std::min(most_panel_bytes, device.info().local_bytes) / float_bytes;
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

    return summed_over_slices(device, slices, size, dw, [&](const Buffer& sums) {
        return device.bind(
            conv_weights_cl, "conv_weights",
            panel_defines(shape.planes).set("ROWS", rows).set("COLUMNS", columns).set("SPAN", span),
            {chunks, slices, shape.groups},
            {x, dy, sums, planes_argument(shape.planes), channels_argument(shape), chunk,
             slice_pixels, local_floats(device, floats(span, chunk))});
    });
}

Launch wide_weight_gradient(Device& device, const ConvShape& shape, const Buffer& x,
                            const Buffer& dy, const Buffer& dw) {
    const std::int64_t rows = std::min<std::int64_t>(8, shape.outputs);
    const std::int64_t columns =
        shape.planes.taps() == 9 ? 9 : std::min<std::int64_t>(8, shape.filter_size());
    const std::int64_t tiles =
        divide_up(shape.outputs, rows) * divide_up(shape.filter_size(), columns);
    std::int64_t members = 32;
    const auto room = [&] { return rows * columns * (members + 1); };
    while (members > 1 && room() * float_bytes > device.info().local_bytes) members /= 2;

    // As above, the slices depend on the shape alone. Each must repay its adding up.
    constexpr std::int64_t wanted_groups = 8192;
    constexpr std::int64_t most_slices = 128;
    constexpr std::int64_t least_slice_pixels = 512;
    const std::int64_t pixels = shape.planes.output_pixels();
    const std::int64_t wanted =
        std::min(most_slices, divide_up(wanted_groups, tiles * shape.groups));
    const std::int64_t slice_pixels =
        round_up(std::max(least_slice_pixels, divide_up(pixels, wanted)), members);
    const std::int64_t slices = divide_up(pixels, slice_pixels);
    return summed_over_slices(device, slices, shape.weights(), dw, [&](const Buffer& sums) {
        return device.bind(wide_weights_cl, "wide_weights",
                           window_defines(shape.planes).set("ROWS", rows).set("COLUMNS", columns),
                           {tiles, slices, shape.groups, true, {members, 1}},
                           {x, dy, sums, planes_argument(shape.planes), channels_argument(shape),
                            slice_pixels, local_floats(device, room())});
    });
}

}  // namespace espalier
