#include "kernels_cl/pool/median.h"

#include <fmt/core.h>

#include "base/arithmetic.h"
#include "engine/device/of_ints.h"
#include "engine/tensor/tile_network.h"
#include "kernels_cl/pool/median_bisection.cl.h"
#include "kernels_cl/pool/median_network.cl.h"
#include "kernels_cl/pool/median_ranks.cl.h"
#include "kernels_cl/pool/segments.h"

namespace espalier {
namespace {

shared::Window window_argument(const Planes& planes) {
    const auto& [count, y, x] = planes;
    return of_ints<shared::Window>(y.kernel, x.kernel, y.stride, x.stride, y.dilation, x.dilation);
}

/// Statements that set `medians` from `keys`.
std::string statements_of(const TileNetwork& network) {
    const auto name = [&](std::int64_t wire) {
        return wire < network.inputs ? fmt::format("keys[{}]", wire) : fmt::format("w{}", wire);
    };
    std::string source;
    for (const TileNetwork::Step& step : network.steps) {
        for (const int larger : {0, 1}) {
            if (step.made[larger] == TileNetwork::unread) continue;
            source += fmt::format("const intv {}={}({},{});", name(step.made[larger]),
                                  larger == 1 ? "max" : "min", name(step.a[0]), name(step.b[0]));
        }
    }
    for (std::size_t row = 0; row < network.medians.size(); ++row)
        source += fmt::format("medians[{}]={};", row, name(network.medians[row]));
    return source;
}

}  // namespace

Launch median_pool(Device& device, const PoolShape& shape, const MedianPlan& plan, const Buffer& x,
                   const Buffer& y, const Buffer& trace) {
    const Planes& planes = shape.planes;
    Defines defines = with_border(
        plan.method == MedianMethod::network ? window_defines(planes) : Defines{}, shape.border);
    defines.set("TRACE", !trace                                  ? "NO_TRACE"
                         : shape.kind == PoolKind::picked_median ? "PICKED"
                                                                 : "SPREAD");
    defines.flush_denormals = false;

    if (plan.method == MedianMethod::network) {
        defines.set("TILE", plan.tile)
            .set("NETWORK", statements_of(tile_network(planes, plan.tile, 1)));
        const Segments segments = divide_into_segments(device, planes, plan.tile);
        return device.bind(median_network_cl, "median_network", defines, {segments.work_items},
                           {x, y, trace, planes_argument(planes), segments.piece});
    }
    const Buffer scratch = device.workspace(plan.scratch, Engine::Workspace::inner, Element::int32);
    const Grid teams{.x = plan.teams, .teams = true};
    if (plan.method == MedianMethod::bisection) {
        return device.bind(median_bisection_cl, "median_bisection", defines, teams,
                           {x, y, trace, scratch, planes_argument(planes), window_argument(planes),
                            divide_up(planes.output_pixels(), plan.teams)});
    }
    defines.set("STRIDE_Y", planes.y.stride)
        .set("STRIDE_X", planes.x.stride)
        .set("DIGIT_BITS", digit_bits(device));
    return device.bind(
        median_ranks_cl, "median_ranks", defines, teams,
        {x, y, trace, scratch, planes_argument(planes), window_argument(planes), plan.tiling});
}

}  // namespace espalier
