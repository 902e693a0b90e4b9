#include "kernels_cl/pool/pool.h"

#include "engine/unfolding.h"
#include "kernels_cl/pool/median.h"
#include "kernels_cl/pool/pool.cl.h"
#include "kernels_cl/pool/segments.h"
#include "kernels_cl/wide/strips.h"

namespace espalier {

Defines with_border(Defines defines, Border border) {
    return defines.set("BORDER", border == Border::replicate ? "REPLICATE"
                                 : border == Border::reflect ? "REFLECT"
                                                             : "FILLED");
}

Launch pool(Device& device, const PoolShape& shape, const Buffer& x, const Buffer& y,
            const Buffer& trace) {
    return reading_unfolded(device, shape.unfolding, x, [&](const Buffer& rows) {
        if (shape.kind == PoolKind::picked_median || shape.kind == PoolKind::spread_median)
            return median_pool(device, shape, plan_median(device, shape.planes), rows, y, trace);
        const char* name = shape.kind == PoolKind::maximum ? "max_pool" : "average_pool";
        if (device.wide() && !trace)
            return renamed(name, pool_in_strips(device, shape.planes, shape.kind, rows, y));
        Defines defines = with_border(window_defines(shape.planes), shape.border)
                              .set("KIND", shape.kind == PoolKind::maximum   ? "MAXIMUM"
                                           : shape.kind == PoolKind::average ? "AVERAGE"
                                                                             : "PADDED_AVERAGE")
                              .set("TRACE", trace ? 1 : 0);
        defines.flush_denormals = shape.kind != PoolKind::maximum;
        const Segments segments = divide_into_segments(device, shape.planes);
        Launch launch =
            device.bind(pool_cl, "pool", defines, {segments.work_items},
                        {rows, y, trace, planes_argument(shape.planes), segments.piece});
        return renamed(name, std::move(launch));
    });
}

}  // namespace espalier
