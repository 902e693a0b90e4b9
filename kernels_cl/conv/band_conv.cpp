#include "kernels_cl/conv/band_conv.h"

#include "engine/conv/routine.h"
#include "kernels_cl/conv/conv.h"
#include "kernels_cl/conv/conv_band.cl.h"

namespace espalier {

Launch conv_in_bands(Device& device, const ConvCall& call, const Buffer& x) {
    ConvShape shape = call.shape;
    const PackedWeights& weights = call.weights;
    const auto& [depthwise, pooled] = call.neighbours;
    Planes& planes = shape.planes;
    if (depthwise) {
        planes = depthwise->planes;
    } else if (planes.pointwise() && !pooled) {
        planes = planes.as_one_row();
    }
    const Tile tile = tile_for(device.info(), shape, call.schedule);
    const Bands bands =
        divide_into_bands(device.info(), shape,
                          {tile, weights.form.chunk, weights.entries(),
                           depthwise ? filtered_at_once(device.info(), planes) : 0, pooled});
    Defines defines = band_defines(planes, bands, pooled)
                          .set("ROWS", tile.rows)
                          .set("TILE", tile.vectors)
                          .set("SPARSE", weights.form.sparse ? 1 : 0)
                          .set("FILTER_TAPS", depthwise ? planes.taps() : 0);
    std::vector<Argument> arguments{x,
                                    weights.values,
                                    weights.starts,
                                    weights.positions,
                                    device.upload(bands.table),
                                    call.y,
                                    planes_argument(planes),
                                    channels_argument(shape),
                                    weights.form.chunk,
                                    bands.sizes,
                                    local_floats(device, bands.local_floats)};
    if (depthwise) {
        const Epilogue& inner = depthwise->epilogue;
        const Function activation = inner.activation.value_or(Function::copy());
        if (inner.activation) defines.set("FILTER_ACTIVATION", activation.kind);
        arguments.insert(arguments.end(), {depthwise->weights, inner.bias, inner.relu,
                                           activation.alpha, activation.beta});
    }
    return bind_with_epilogue(device, conv_band_cl, "conv", std::move(defines), grid_of(bands),
                              std::move(arguments), call.epilogue);
}

Defines band_defines(const Planes& planes, const Bands& bands, bool pooled) {
    return Defines{}
        .set("STRIDE_X", planes.x.stride)
        .set("POOL", pooled ? 2 : 1)
        .set("FETCHES", bands.sizes.fetched > 0 ? 1 : 0);
}

}  // namespace espalier
