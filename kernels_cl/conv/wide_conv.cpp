#include "kernels_cl/conv/wide_conv.h"

#include "base/arithmetic.h"
#include "engine/conv/routine.h"
#include "kernels_cl/conv/conv_wide.cl.h"
#include "kernels_cl/conv/epilogue.h"
#include "kernels_cl/tensor/planes.h"

namespace espalier {
namespace {

Launch bind_wide(Device& device, const ConvCall& call, const Buffer& x, std::string_view form) {
    const ConvShape& shape = call.shape;
    const Tile tile = tile_for(device.info(), shape, call.schedule);
    WorkGroup group = work_group_for(device.info(), shape, call.schedule);
    // Slices add up their sums in local memory, a row of the tile at a time.
    const auto room = [&] {
        return group.slices == 1 ? 1 : group.slices * group.pixels * tile.vectors;
    };
    while (room() * float_bytes > device.info().local_bytes / 2 && group.slices > 1)
        group.slices /= 2;
    return bind_with_epilogue(
        device, conv_wide_cl, "conv",
        window_defines(shape.planes)
            .set("ROWS", tile.rows)
            .set("TILE", tile.vectors)
            .set("FORM", form),
        {divide_up(shape.planes.output_pixels(), tile.vectors), divide_up(shape.outputs, tile.rows),
         shape.groups, false, group},
        {x, call.weights.values, call.weights.starts, call.weights.positions, call.y,
         planes_argument(shape.planes), channels_argument(shape), LocalFloats{room()}},
        call.epilogue);
}

}  // namespace

Launch conv_wide(Device& device, const ConvCall& call, const Buffer& x) {
    return bind_wide(device, call, x, call.weights.form.sparse ? "SPARSE" : "PACKED");
}

Launch conv_wide(Device& device, const ConvShape& shape, const Buffer& x, const Buffer& weights,
                 const Epilogue& epilogue, const Buffer& y) {
    Launch launch = bind_wide(device, {shape, {}, x, {.values = weights}, epilogue, y}, x, "PLAIN");
    launch.name = "dense";
    return launch;
}

}  // namespace espalier
