#include "kernels_cl/train/layers.h"

#include "base/arithmetic.h"
#include "kernels_cl/train/batch_norm.cl.h"
#include "kernels_cl/train/cross_entropy.cl.h"
#include "kernels_cl/train/fill_rows.cl.h"
#include "kernels_cl/train/pool_gather.cl.h"
#include "kernels_cl/train/pool_scatter.cl.h"
#include "kernels_cl/train/relu_gradient.cl.h"

namespace espalier {

Launch batch_norm(Device& device, Rows channels, const BatchNorm& norm,
                  const BatchNormBuffers& buffers, bool relu, const Buffer& x, const Buffer& y) {
    return device.bind(batch_norm_cl, "batch_norm", {}, {.x = channels.count, .teams = true},
                       {x, buffers.scale, buffers.bias, buffers.mean, buffers.variance,
                        buffers.saved, y, channels.length, norm.epsilon, norm.momentum, relu});
}

Launch batch_norm_gradient(Device& device, Rows channels, const BatchNormBuffers& buffers,
                           bool relu, const Buffer& x, const Buffer& dy, const Buffer& dscale,
                           const Buffer& dbias, const Buffer& dx) {
    return device.bind(batch_norm_cl, "batch_norm_gradient", {},
                       {.x = channels.count, .teams = true},
                       {x, dy, buffers.scale, buffers.bias, buffers.saved, dscale, dbias, dx,
                        channels.length, relu});
}

Launch relu_gradient(Device& device, std::int64_t size, const Buffer& y, const Buffer& dy,
                     const Buffer& dx) {
    const std::int64_t piece = piece_size(device, size, device.lanes());
    return device.bind(relu_gradient_cl, "relu_gradient", {}, {divide_up(size, piece)},
                       {y, dy, dx, size, piece});
}

Launch pool_gradient(Device& device, const PoolShape& shape, const Buffer& x, const Buffer& y,
                     const Buffer& trace, const Buffer& dy, const Buffer& dx) {
    const Planes& planes = shape.planes;
    const bool chosen = shape.kind == PoolKind::maximum || shape.kind == PoolKind::picked_median;
    if (chosen && !device.wide()) {
        return device.bind(
            pool_scatter_cl, "pool_scatter", {}, {planes.count},
            {dy, trace, dx, planes.y.input * planes.x.input, planes.y.output * planes.x.output});
    }
    Defines defines = border_defines(shape)
                          .set("CHOSEN", chosen ? 1 : 0)
                          .set("EQUALS_SHARE", shape.kind == PoolKind::spread_median ? 1 : 0);
    defines.flush_denormals = shape.kind != PoolKind::spread_median;
    const std::int64_t piece = piece_size(device, planes.input_pixels(), 1);
    return device.bind(pool_gather_cl, "pool_gather", defines,
                       {divide_up(planes.input_pixels(), piece)},
                       {x, y, dy, trace, dx, planes_argument(planes), piece});
}

Launch global_average_pool_gradient(Device& device, const Shape& input, const Buffer& dy,
                                    const Buffer& dx) {
    const Rows rows = plane_rows(input);
    return device.bind(fill_rows_cl, "fill_rows", {}, {.x = rows.count, .teams = true},
                       {dy, dx, rows.length, 1 / static_cast<float>(rows.length)});
}

Launch cross_entropy(Device& device, Rows classes, const Buffer& logits, const Buffer& labels,
                     const Buffer& gradient, const Buffer& loss) {
    return device.bind(cross_entropy_cl, "cross_entropy", {}, {.teams = true},
                       {logits, labels, gradient, loss, classes.count, classes.length});
}

}  // namespace espalier
