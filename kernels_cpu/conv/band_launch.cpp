#include "kernels_cpu/conv/band_launch.h"

#include <numeric>

#include "engine/conv/bands.h"
#include "kernels_cpu/device/arguments.h"

namespace espalier {

BandLaunch plan_bands(Cpu& cpu, ConvShape shape, PackedWeights weights, std::int64_t tile_vectors,
                      const BandNeighbours& neighbours) {
    const auto& [filter, in_place, pooled] = neighbours;
    const WeightForm& form = weights.form;
    Planes& planes = shape.planes;
    if (!form.sparse) {
        std::vector<std::int32_t> all(form.chunk * planes.taps());
        std::iota(all.begin(), all.end(), 0);
        weights.positions = cpu.upload(all);
    }
    if (filter) {
        planes = *filter;
    } else if (planes.pointwise() && !pooled) {
        planes = planes.as_one_row();
    }
    const Bands bands =
        divide_into_bands(cpu.info(), in_place ? on_outputs(shape) : shape,
                          {{form.rows, tile_vectors},
                           form.chunk,
                           weights.entries(),
                           filter && !in_place ? filtered_at_once(cpu.info(), planes) : 0,
                           pooled,
                           form.paired || form.in_quartets});
    const Buffer table = cpu.upload(bands.table);
    return {{.layer = {.planes = geometry_of(planes),
                       .groups = narrow(shape.groups),
                       .inputs = narrow(shape.inputs),
                       .outputs = narrow(shape.outputs),
                       .weights = words_of(weights.values)},
             .sizes = bands.sizes,
             .table = data_of<std::int32_t>(table),
             .slabs = narrow(bands.counts.slabs),
             .chunk = narrow(form.chunk),
             .tile_rows = narrow(form.rows),
             .tile_vectors = narrow(tile_vectors),
             .starts = data_of<std::int32_t>(weights.starts),
             .positions = data_of<std::int32_t>(weights.positions),
             .lists = form.paired        ? simd::Lists::pairs
                      : form.in_quartets ? simd::Lists::quartets
                      : form.sparse      ? simd::Lists::sparse
                                         : simd::Lists::dense,
             .filters_in_place = in_place},
            bands.counts.slabs * bands.counts.groups * bands.counts.bands,
            bands.local_floats + 2 * cpu.info().lanes(),
            {table, weights.starts, weights.positions, weights.values}};
}

ConvShape on_outputs(ConvShape shape) {
    for (WindowAxis* axis : {&shape.planes.y, &shape.planes.x})
        *axis = {axis->output, axis->output};
    return shape;
}

}  // namespace espalier
