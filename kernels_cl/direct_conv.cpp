#include "kernels_cl/direct_conv.h"

#include "base/arithmetic.h"
#include "kernels_cl/depthwise.cl.h"
#include "kernels_cl/dot.cl.h"

namespace espalier {
namespace {

/// The kernels keep a filter, and a vector for each phase of the stride, in private memory.
constexpr std::int64_t most_taps = 256;
constexpr std::int64_t longest_stride = 8;

Launch bind_depthwise(Device& device, const ConvShape& shape, Defines defines, const Buffer& from,
                      const Buffer& weights, const Epilogue& epilogue, const Buffer& to) {
    const std::int64_t planes = shape.groups * shape.planes.count;
    const std::int64_t vectors =
        divide_up(shape.planes.y.output * shape.planes.x.output, device.lanes());
    const std::int64_t piece = divide_up(piece_size(device, planes * vectors, 1), vectors);
    return bind_with_epilogue(
        device, depthwise_cl, "depthwise", std::move(defines), {divide_up(planes, piece)},
        {from, weights, to, planes_argument(shape.planes), shape.groups, piece}, epilogue);
}

}  // namespace

bool runs_depthwise(const Device& device, const ConvShape& shape) {
    return !device.wide() && !shape.unfolding && shape.inputs == 1 && shape.outputs == 1 &&
           shape.groups > 1 && shape.planes.taps() <= most_taps &&
           shape.planes.x.stride <= longest_stride;
}

bool runs_as_dot_products(const Device& device, const ConvShape& shape) {
    return !device.wide() && !shape.unfolding && shape.groups == 1 && shape.planes.pointwise() &&
           shape.planes.output_pixels() == 1;
}

Launch conv_depthwise(Device& device, const ConvShape& shape, const Buffer& x,
                      const Buffer& weights, const Epilogue& epilogue, const Buffer& y) {
    return bind_depthwise(device, shape, window_defines(shape.planes), x, weights, epilogue, y);
}

Launch conv_depthwise_transposed(Device& device, const ConvShape& shape, const Buffer& dy,
                                 const Buffer& weights, const Epilogue& epilogue,
                                 const Buffer& dx) {
    return bind_depthwise(device, shape,
                          window_defines(shape.planes).set("PAD_LEFT", shape.planes.x.pad_begin),
                          dy, weights, epilogue, dx);
}

Launch conv_dot_products(Device& device, const ConvShape& shape, const Buffer& x,
                         const Buffer& weights, const Epilogue& epilogue, const Buffer& y) {
    constexpr std::int64_t rows = 4;  // ROWS in dot.cl.
    const std::int64_t piece = piece_size(device, shape.outputs, rows);
    return bind_with_epilogue(device, dot_cl, "dot_products", {}, {divide_up(shape.outputs, piece)},
                              {x, weights, y, shape.inputs, shape.outputs, piece}, epilogue);
}

}  // namespace espalier
