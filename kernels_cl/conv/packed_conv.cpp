#include "kernels_cl/conv/packed_conv.h"

#include "engine/conv/bands.h"
#include "kernels_cl/conv/conv.h"
#include "kernels_cl/conv/conv_band.cl.h"
#include "kernels_cl/conv/direct_conv.h"
#include "kernels_cl/conv/wide_conv.h"

namespace espalier {
namespace {

Launch conv_in_bands(Device& device, ConvShape shape, const Buffer& x, const PackedWeights& weights,
                     const Epilogue& epilogue, const Buffer& y, const Neighbours& neighbours) {
    const auto& [depthwise, pooled] = neighbours;
    Planes& planes = shape.planes;
    if (depthwise) {
        planes = depthwise->planes;
    } else if (planes.pointwise() && !pooled) {
        planes = planes.as_one_row();
    }
    const Tile tile =
        weights.sparse ? sparse_tile(device, weights.rows) : dense_tile(device, shape);
    const Bands bands =
        divide_into_bands(device, shape,
                          {tile, weights.chunk, weights.entries(),
                           depthwise ? filtered_at_once(device, planes) : 0, pooled});
    Defines defines = band_defines(planes, pooled)
                          .set("ROWS", tile.rows)
                          .set("TILE", tile.vectors)
                          .set("SPARSE", weights.sparse ? 1 : 0)
                          .set("FILTER_TAPS", depthwise ? planes.taps() : 0);
    std::vector<Argument> arguments{x,
                                    weights.values,
                                    weights.starts,
                                    weights.positions,
                                    device.upload(bands.table),
                                    y,
                                    planes_argument(planes),
                                    channels_argument(shape),
                                    weights.chunk,
                                    bands.argument,
                                    local_floats(device, bands.local_floats)};
    if (depthwise) {
        const Epilogue& inner = depthwise->epilogue;
        const Function activation = inner.activation.value_or(Function::copy());
        if (inner.activation) defines.set("FILTER_ACTIVATION", activation.kind);
        arguments.insert(arguments.end(), {depthwise->weights, inner.bias, inner.relu,
                                           activation.alpha, activation.beta});
    }
    return bind_with_epilogue(device, conv_band_cl, "conv", std::move(defines), bands.grid,
                              std::move(arguments), epilogue);
}

}  // namespace

bool gains_from_packing(const Device& device, const ConvShape& shape) {
    return !device.wide() && !runs_depthwise(device, shape) && !runs_as_dot_products(shape);
}

PackedWeights pack_dense(Device& device, const ConvShape& shape,
                         const std::vector<float>& weights) {
    const Tile tile = dense_tile(device, shape);
    return pack_weights(device, shape, weights,
                        {tile.rows, band_chunk(device, shape, tile, 1), false});
}

template <class Weight>
PackedWeights pack_sparse(Device& device, const ConvShape& shape,
                          const std::vector<Weight>& weights, std::int64_t rows) {
    const double live = static_cast<double>(rows * count_entries(shape, weights, rows)) /
                        static_cast<double>(weights.size());
    const std::int64_t chunk =
        device.wide() ? shape.inputs : band_chunk(device, shape, sparse_tile(device, rows), live);
    return pack_weights(device, shape, weights, {rows, chunk});
}

template PackedWeights pack_sparse(Device&, const ConvShape&, const std::vector<float>&,
                                   std::int64_t);
template PackedWeights pack_sparse(Device&, const ConvShape&, const std::vector<cl_int>&,
                                   std::int64_t);

Launch conv_packed(Device& device, const ConvShape& shape, const Buffer& x,
                   const PackedWeights& weights, const Epilogue& epilogue, const Buffer& y,
                   const Neighbours& neighbours) {
    Launch launch = reading_unfolded(device, shape.unfolding, x, [&](const Buffer& planes) {
        return device.wide()
                   ? conv_wide(device, shape, planes, weights, epilogue, y)
                   : conv_in_bands(device, shape, planes, weights, epilogue, y, neighbours);
    });
    launch.name = !weights.sparse ? "dense" : weights.rows == 1 ? "sparse" : "sparse_block4";
    return launch;
}

}  // namespace espalier
