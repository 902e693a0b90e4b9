#include "kernels_cl/wide/strips.h"

#include "base/arithmetic.h"
#include "engine/conv/wide_schedule.h"
#include "kernels_cl/tensor/epilogue.h"
#include "kernels_cl/wide/elements.h"
#include "kernels_cl/wide/strips.cl.h"

namespace espalier {
namespace {

/// The groups of the call's shape are its channels.
Launch bind_strips(Device& device, const ConvCall& call, std::string_view kind) {
    const Planes& planes = call.shape.planes;
    const auto [tile, group] = plan_strips(device.info(), planes, call.shape.groups, call.schedule);
    Defines defines = wide_defines(planes, call.x, call.y, call.epilogue.residual)
                          .set("STRIP", tile.vectors)
                          .set("KIND", kind);
    // Neighbours then load what lies side by side, and no pair straddles the edge of a row.
    if (call.x.element == Element::float32 && planes.x.stride == 2 && planes.x.dilation == 1 &&
        planes.x.input % 2 == 0)
        defines.set("IN_PAIRS", 1).set("SKEW", planes.x.pad_begin % 2);
    defines.flush_denormals = kind != "MAXIMUM";
    const std::int64_t strips =
        call.shape.groups * planes.count * divide_up(planes.y.output, tile.vectors);
    return bind_with_epilogue(
        device, strips_cl, "strips", defines,
        {.x = planes.x.output, .y = strips, .work_group = group},
        {call.x, call.weights.values, call.y, planes_argument(planes), call.shape.groups},
        call.epilogue);
}

}  // namespace

Launch depthwise_in_strips(Device& device, const ConvCall& call) {
    return renamed("depthwise", bind_strips(device, call, "DEPTHWISE"));
}

Launch wide_transposed_depthwise(Device& device, const ConvShape& shape, const Buffer& x,
                                 const Buffer& weights, const Epilogue& epilogue, const Buffer& y) {
    const Planes& planes = shape.planes;
    Launch launch = bind_with_epilogue(
        device, strips_cl, "transposed",
        wide_defines(planes, x, y, epilogue.residual).set("STRIP", 1).set("KIND", "DEPTHWISE"),
        {.x = planes.x.input,
         .y = shape.groups * planes.count * planes.y.input,
         .work_group = group_over_rows(device.info(), planes.x.input)},
        {x, weights, y, planes_argument(planes), shape.groups}, epilogue);
    return renamed("depthwise", std::move(launch));
}

Launch pool_in_strips(Device& device, const Planes& planes, PoolKind kind, const Buffer& x,
                      const Buffer& y) {
    return bind_strips(device, {.shape = {planes}, .x = x, .y = y},
                       x.element == Element::int8  ? "BYTE_MAXIMUM"
                       : kind == PoolKind::maximum ? "MAXIMUM"
                       : kind == PoolKind::average ? "AVERAGE"
                                                   : "PADDED_AVERAGE");
}

}  // namespace espalier
