#include "kernels_cl/train/conv/listed_conv.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "kernels_cl/conv/packed_conv.h"
#include "kernels_cl/train/conv/gradient_bands.h"
#include "kernels_cl/train/conv/listed_weights.cl.h"
#include "kernels_cl/train/conv/weights_band.cl.h"

namespace espalier {

ListedConv list_weights(const ConvShape& shape, LiveWeights live) {
    ListedConv conv{shape, std::vector<cl_int>(shape.weights())};
    conv.shape.unfolding.reset();
    for (cl_int i = 0; i < std::ssize(conv.sources); ++i)
        conv.sources[i] = live.empty() || live[i] != 0 ? i + 1 : 0;
    return conv;
}

double listing_cost(const Device& device, const ConvShape& shape, std::int64_t rows) {
    // From bench_layers. A lone weight needs a load for each multiply-add. Fetching a weight, or
    // returning its gradient, takes as long as multiplying four vectors.
    const std::int64_t vectors = divide_up(shape.planes.output_pixels(), device.lanes());
    return (rows == 1 ? 2.8 : 1.4) + 4 / static_cast<double>(vectors);
}

Listing best_listing(const Device& device, const ListedConv& conv, const ConvShape& dense) {
    const auto listing = [&](std::int64_t rows) {
        const double kept =
            static_cast<double>(rows * count_entries(conv.shape, conv.sources, rows)) /
            static_cast<double>(dense.weights());
        return Listing{rows, kept * listing_cost(device, conv.shape, rows)};
    };
    const Listing lone = listing(1);
    const Listing blocks = listing(4);
    return lone.cost <= blocks.cost ? lone : blocks;
}

Launch listed_conv(Device& device, const ListedConv& conv, std::int64_t rows, const Buffer& x,
                   const Buffer& weights, const Epilogue& epilogue, const Buffer& y) {
    PackedWeights lists = pack_sparse(device, conv.shape, conv.sources, rows);
    const Buffer sources = lists.values;
    const std::int64_t size = sources.size;
    if (size == 0) return conv_packed(device, conv.shape, x, lists, epilogue, y);
    lists.values = {device.workspace(size, Device::Workspace::lists).memory, size};
    const std::int64_t piece = piece_size(device, size, device.lanes());
    const Launch products = conv_packed(device, conv.shape, x, lists, epilogue, y);
    return in_sequence(products.name, {device.bind(listed_weights_cl, "fetch_weights", {},
                                                   {divide_up(size, piece)},
                                                   {weights, sources, lists.values, size, piece}),
                                       products});
}

std::optional<Launch> listed_weight_gradient(Device& device, const ListedConv& conv,
                                             std::int64_t rows, const Buffer& x, const Buffer& dy,
                                             const Buffer& dw) {
    ConvShape shape = conv.shape;
    if (shape.planes.pointwise()) shape.planes = shape.planes.as_one_row();
    const std::int64_t entries = count_entries(shape, conv.sources, rows);
    if (entries == 0) return in_sequence("sparse", {});
    const std::optional plan = plan_gradient_bands(device, shape, rows, entries);
    if (!plan) return std::nullopt;

    const PackedWeights lists =
        pack_weights(device, shape, conv.sources, {rows, plan->chunk, true, plan->columns});
    const std::int64_t size = lists.values.size;
    const Bands& bands = plan->bands;
    const std::int64_t slices = divide_up(bands.grid.z, plan->bands_a_slice);
    const Buffer sums = device.workspace(element_count({slices, size}), Device::Workspace::lists);
    const std::int64_t piece = piece_size(device, size, device.lanes());
    return in_sequence(
        rows == 1 ? "sparse" : "sparse_block4",
        {device.bind(
             weights_band_cl, "weights_band",
             band_defines(shape.planes, false).set("ROWS", rows).set("COLUMNS", plan->columns),
             {bands.grid.x, bands.grid.y, slices},
             {x, dy, lists.starts, lists.positions, device.upload(bands.table), sums, size,
              planes_argument(shape.planes), channels_argument(shape), bands.argument, bands.grid.z,
              plan->bands_a_slice, LocalFloats{bands.local_floats}}),
         device.bind(listed_weights_cl, "return_gradients", {}, {divide_up(size, piece)},
                     {sums, slices, lists.values, dw, size, piece})});
}

}  // namespace espalier
