#include "kernels_cl/wide/tiles.h"

#include "base/arithmetic.h"
#include "engine/conv/wide_schedule.h"
#include "kernels_cl/tensor/epilogue.h"
#include "kernels_cl/wide/elements.h"
#include "kernels_cl/wide/tiles.cl.h"

namespace espalier {

Launch conv_in_tiles(Device& device, const ConvCall& call, const Buffer& x) {
    const bool short_runs =
        call.weights.form.sparse || call.shape.planes.taps() <= most_half_products;
    const bool in_halves = device.driver_side().has_halves && x.element == Element::float16;
    Defines defines = wide_defines(call.shape.planes, x, call.y, call.epilogue.residual)
                          .set("HALF_RUN", most_half_products)
                          .set("NUMBERS", !call.weights.scales      ? "FLOATS"
                                          : in_halves && short_runs ? "HALVES"
                                                                    : "STORED_HALVES");
    // A product in halves is often a denormal.
    defines.flush_denormals = !call.weights.scales;
    std::vector<Argument> ending{call.weights.scales};
    add_epilogue(call.epilogue, defines, ending);
    ConvCall unfolded = call;
    unfolded.x = x;
    return bind_tiles(device, unfolded, defines, ending);
}

Launch bind_tiles(Device& device, const ConvCall& call, const Defines& defines,
                  const std::vector<Argument>& ending) {
    const ConvShape& shape = call.shape;
    const WidePlan plan = plan_tiles(device.info(), shape, call.schedule);
    const Tile tile{call.weights.form.rows, plan.tile.vectors};
    WorkGroup group = plan.group;
    const auto room = [&] {
        return group.slices == 1 ? 1 : group.slices * group.pixels * tile.rows;
    };
    while (room() * float_bytes > device.info().local_bytes && group.slices > 1) group.slices /= 2;
    const auto wave = [&] { return std::min(wave_for(device.info(), shape), group.pixels); };
    const auto all_defines = [&] {
        Defines all = defines;
        // Left free, NVIDIA's compiler saves registers by waiting for one load after another. With
        // slices, a compute unit has about one work-group, so that may have more.
        all.registers = group.slices > 1 ? 168 : 128;
        return all.set("ROWS", tile.rows)
            .set("TILE", tile.vectors)
            .set("WIDTH", wave())
            .set("SLICED", group.slices > 1 ? 1 : 0)
            .set("SPARSE", call.weights.form.sparse ? 1 : 0)
            .set("FLAT", shape.planes.flat() ? 1 : 0)
            .set("POINTWISE", shape.planes.pointwise() ? 1 : 0);
    };
    // Only a kernel that is built can say how large its work-groups may be.
    for (WorkGroup tried{0, 0}; tried != group;) {
        tried = group;
        group = device.fit_work_group(tiles_cl, "conv", all_defines(), group);
    }
    std::vector<Argument> arguments{call.x,
                                    call.weights.values,
                                    call.weights.starts,
                                    call.weights.positions,
                                    call.y,
                                    planes_argument(shape.planes),
                                    channels_argument(shape),
                                    group.slices,
                                    LocalFloats{room()}};
    arguments.insert(arguments.end(), ending.begin(), ending.end());
    const WorkGroup in_waves{wave(), group.pixels / wave() * group.slices};
    return device.bind(
        tiles_cl, "conv", all_defines(),
        {divide_up(shape.planes.output_pixels(), group.pixels * tile.vectors) * wave(),
         divide_up(shape.outputs, tile.rows) * in_waves.slices, shape.groups, false, in_waves},
        std::move(arguments));
}

}  // namespace espalier
