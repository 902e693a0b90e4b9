#include "kernels_cl/train/pools.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "engine/device/of_ints.h"
#include "engine/unfolding.h"
#include "kernels_cl/pool/median.h"
#include "kernels_cl/pool/segments.h"
#include "kernels_cl/train/pool_gather.cl.h"
#include "kernels_cl/train/pool_scatter.cl.h"
#include "kernels_cl/train/shared.h"
#include "kernels_cl/train/soft_median.cl.h"

namespace espalier {
namespace {

shared::ScatterAxis scatter_axis(const WindowAxis& axis, std::int64_t block) {
    return of_ints<shared::ScatterAxis>(block, axis.stride, axis.span());
}

Launch scatter(Device& device, const PoolShape& shape, const Buffer& trace, const Buffer& dy,
               const Buffer& dx) {
    const auto& [count, y, x] = shape.planes;
    // A global window has one reader, so it can be cut up at no cost.
    constexpr std::int64_t longest_wide_block = 128;
    const std::int64_t bands = divide_up(device.info().compute_units, count);
    const auto down =
        scatter_axis(y, device.wide() ? std::min(y.span(), longest_wide_block)
                                      : std::max(y.span(), divide_up(y.input, bands)));
    const auto across =
        scatter_axis(x, device.wide() ? std::min(x.span(), longest_wide_block) : x.input);
    return device.bind(
        pool_scatter_cl, "pool_scatter", {},
        {count * divide_up(y.input, down.block) * divide_up(x.input, across.block)},
        {dy, trace, dx, planes_argument(shape.planes), down, across, shape.border != Border::zero});
}

/// With no softness, the shares are those of the shape's kind.
Launch gather(Device& device, const PoolShape& shape, const Softness& softness, const Buffer& x,
              const Buffer& y, const Buffer& trace, const Buffer& dy, const Buffer& dx) {
    const Planes& planes = shape.planes;
    const bool soft = softness.full > 0;
    const bool equals = !soft && shape.kind == PoolKind::spread_median;
    Defines defines = with_border(window_defines(shape.planes), shape.border)
                          .set("SHARING", soft     ? "SOFTLY"
                                          : equals ? "EQUALS"
                                                   : "ALL");
    defines.flush_denormals = !equals;
    const std::int64_t segments =
        planes.count * planes.y.input * divide_up(planes.x.input, device.lanes());
    const std::int64_t piece = piece_size(device, segments, 1);

    return writing_unfolded(device, shape.unfolding, dx, [&](const Buffer& rows) {
        // Each element reads only its own input, so its gradient can take its place.
        const bool unfolds_x = shape.unfolding && (soft || equals);
        Launch launch =
            device.bind(pool_gather_cl, "pool_gather", defines, {divide_up(segments, piece)},
                        {unfolds_x ? rows : x, y, dy, trace, rows, softness.annealing,
                         softness.full, planes_argument(planes), piece});
        if (!unfolds_x) return launch;
        return in_sequence(launch.name, {device.blend(*shape.unfolding, x, rows), launch});
    });
}

}  // namespace

Launch pool_gradient(Device& device, const PoolShape& shape, const Buffer& x, const Buffer& y,
                     const Buffer& trace, const Buffer& dy, const Buffer& dx) {
    if (shape.kind != PoolKind::maximum && shape.kind != PoolKind::picked_median)
        return gather(device, shape, {}, x, y, trace, dy, dx);
    return writing_unfolded(device, shape.unfolding, dx, [&](const Buffer& rows) {
        return scatter(device, shape, trace, dy, rows);
    });
}

Launch soft_median(Device& device, const PoolShape& shape, const Softness& softness,
                   const Buffer& x, const Buffer& hard, const Buffer& y, const Buffer& trace) {
    const Segments segments = divide_into_segments(device, shape.planes);
    return reading_unfolded(device, shape.unfolding, x, [&](const Buffer& rows) {
        return in_sequence(
            "soft_median",
            {median_pool(device, shape, plan_median(device, shape.planes), rows, hard, {}),
             device.bind(soft_median_cl, "soft_median",
                         with_border(window_defines(shape.planes), shape.border),
                         {segments.work_items},
                         {rows, hard, y, trace, softness.annealing, softness.full,
                          planes_argument(shape.planes), segments.piece})});
    });
}

Launch soft_median_gradient(Device& device, const PoolShape& shape, const Softness& softness,
                            const Buffer& x, const Buffer& y, const Buffer& trace, const Buffer& dy,
                            const Buffer& dx) {
    return gather(device, shape, softness, x, y, trace, dy, dx);
}

}  // namespace espalier
