#include "kernels_cl/conv/direct_conv.h"

#include "base/arithmetic.h"
#include "kernels_cl/conv/band_conv.h"
#include "kernels_cl/conv/conv.h"
#include "kernels_cl/conv/depthwise.cl.h"
#include "kernels_cl/conv/depthwise_transposed.cl.h"
#include "kernels_cl/conv/dot.cl.h"
#include "kernels_cl/tensor/pointwise.h"
#include "kernels_cl/wide/strips.h"

namespace espalier {

Launch conv_depthwise(Device& device, const ConvShape& shape, const Buffer& x,
                      const Buffer& weights, const Epilogue& epilogue, const Buffer& y) {
    // It is divided as a convolution with a group for each slab would be.
    const std::int64_t slab = filtered_at_once(device.info(), shape.planes);
    const std::int64_t slabs = divide_up(shape.groups, slab);
    const Bands bands = divide_into_bands(device.info(), {shape.planes, slabs, slab, slab},
                                          {{slab, 1}, slab, slabs * shape.planes.taps()});
    return bind_with_epilogue(
        device, depthwise_cl, "depthwise",
        band_defines(shape.planes, bands, false).set("FILTER_TAPS", shape.planes.taps()),
        grid_of(bands),
        {x, weights, device.upload(bands.table), y, planes_argument(shape.planes), shape.groups,
         bands.sizes, local_floats(device, bands.local_floats)},
        epilogue);
}

Launch conv_depthwise_transposed(Device& device, const ConvShape& shape, const Buffer& dy,
                                 const Buffer& weights, const Epilogue& epilogue,
                                 const Buffer& dx) {
    if (device.wide()) return wide_transposed_depthwise(device, shape, dy, weights, epilogue, dx);
    const std::int64_t planes = shape.groups * shape.planes.count;
    const std::int64_t vectors =
        divide_up(shape.planes.y.output * shape.planes.x.output, device.lanes());
    const std::int64_t piece = divide_up(piece_size(device, planes * vectors, 1), vectors);
    return bind_with_epilogue(
        device, depthwise_transposed_cl, "depthwise",
        window_defines(shape.planes).set("PAD_LEFT", shape.planes.x.pad_begin),
        {divide_up(planes, piece)},
        {dy, weights, dx, planes_argument(shape.planes), shape.groups, piece}, epilogue);
}

Launch conv_dot_products(Device& device, const ConvShape& shape, const Buffer& x,
                         const Buffer& weights, const Epilogue& epilogue, const Buffer& y) {
    constexpr std::int64_t rows = 4;
    return bind_with_epilogue(device, dot_cl, "dot_products", Defines{}.set("ROWS", rows),
                              {divide_up(shape.outputs, rows)},
                              {x, weights, y, shape.inputs, shape.outputs}, epilogue);
}

}  // namespace espalier
