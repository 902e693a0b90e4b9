#include "kernels_cpu/conv/conv.h"

#include <algorithm>

#include "engine/conv/bands.h"
#include "engine/conv/routine.h"
#include "engine/unfolding.h"
#include "kernels_cpu/conv/band_launch.h"
#include "kernels_cpu/conv/layer.h"
#include "kernels_cpu/conv/winograd.h"

namespace espalier {
namespace {

/// Whether the filter needs no stage.
bool filters_in_place(const Planes& planes) {
    const auto& [count, y, x] = planes;
    return (y.kernel == 3 || y.kernel == 5) && x.kernel == y.kernel && y.stride <= 2 &&
           x.stride == y.stride && y.dilation == 1 && x.dilation == 1;
}

Launch in_bands(Cpu& cpu, const ConvCall& call, const Buffer& x) {
    const auto& [depthwise, pooled] = call.neighbours;
    const bool in_place = depthwise && filters_in_place(depthwise->planes);
    BandLaunch launch = plan_bands(
        cpu, call.shape, call.weights, tile_for(cpu.info(), call.shape, call.schedule).vectors,
        {depthwise ? std::optional(depthwise->planes) : std::nullopt, in_place, pooled});
    const simd::Geometry planes = launch.job.layer.planes;
    launch.job.layer = layer_of(call, x);
    launch.job.layer.planes = planes;
    if (depthwise) {
        launch.job.filters = data_of(depthwise->weights);
        launch.job.filter_finish = finish_of(depthwise->epilogue);
    }
    std::ranges::copy(buffers_of(call, x), std::back_inserter(launch.held));
    return cpu.bind(std::string(kernel_name(call.schedule.kernel)), launch.items,
                    launch.scratch_floats, std::move(launch.held),
                    items_of(cpu, cpu.kernels().conv_band, launch.job));
}

/// It is divided as a convolution with a group for each slab would be. An item then takes several
/// of those, which share the padding of one stage.
Launch depthwise(Cpu& cpu, const ConvCall& call) {
    const ConvShape& shape = call.shape;
    const std::int64_t slab = filtered_at_once(cpu.info(), shape.planes);
    const std::int64_t slabs = divide_up(shape.groups, slab);
    const bool in_place = filters_in_place(shape.planes);
    const Bands bands = divide_into_bands(
        cpu.info(), {(in_place ? on_outputs(shape) : shape).planes, slabs, slab, slab},
        {{slab, 1}, slab, slabs * shape.planes.taps()});
    const std::int64_t channels =
        slab * std::min(slabs, cpu.piece_of(slabs * bands.counts.bands,
                                            slab * bands.sizes.sum_pitch * shape.planes.taps()));
    std::vector<Buffer> held = buffers_of(call, call.x);
    const simd::BandJob job{
        .layer = layer_of(call, call.x),
        .sizes = bands.sizes,
        .table = data_of<std::int32_t>(held.emplace_back(cpu.upload(bands.table))),
        .slabs = narrow(divide_up(shape.groups, channels)),
        .chunk = narrow(channels),
        .filters_in_place = in_place};
    return cpu.bind("depthwise", job.slabs * bands.counts.bands, bands.local_floats,
                    std::move(held), items_of(cpu, cpu.kernels().depthwise_band, job));
}

Launch dot_products(Cpu& cpu, const ConvCall& call) {
    return cpu.bind_pieces(
        "dot_products", call.shape.outputs, call.shape.inputs, 0, buffers_of(call, call.x),
        [&cpu, layer = layer_of(call, call.x)](std::int64_t first, std::int64_t end, float*) {
            cpu.kernels().dot_products(layer_now(cpu, layer), first, end);
        });
}

}  // namespace

Launch convolve(Cpu& cpu, const ConvCall& call) {
    const Routine routine = routine_for(cpu.info(), call.shape, call.schedule.kernel);
    if (routine == Routine::depthwise) return depthwise(cpu, call);
    if (routine == Routine::dot_products) return dot_products(cpu, call);
    return reading_unfolded(cpu, call.shape.unfolding, call.x, [&](const Buffer& x) {
        return routine == Routine::winograd ? conv_winograd(cpu, call, x) : in_bands(cpu, call, x);
    });
}

}  // namespace espalier
