#include "kernels_cl/train/conv/listed_conv.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "engine/weighted.h"
#include "kernels_cl/conv/band_conv.h"
#include "kernels_cl/tensor/planes.h"
#include "kernels_cl/tensor/pointwise.h"
#include "kernels_cl/train/conv/gradient_bands.h"
#include "kernels_cl/train/conv/listed_weights.cl.h"
#include "kernels_cl/train/conv/weights_band.cl.h"

namespace espalier {

ListedConv list_weights(const ConvShape& shape, LiveWeights live) {
    ListedConv conv{shape, std::vector<std::int32_t>(shape.weights())};
    conv.shape.unfolding.reset();
    for (std::int32_t i = 0; i < std::ssize(conv.sources); ++i)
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
    const ConvSchedule schedule{sparse_kernel(rows)};
    PackedWeights lists = pack_for(device, conv.shape, conv.sources, schedule);
    const Buffer sources = lists.values;
    const std::int64_t size = sources.size();
    lists.values = size > 0 ? device.workspace(size, Engine::Workspace::lists) : Buffer{};
    Launch products = device.conv({conv.shape, schedule, x, lists, epilogue, y});
    if (size == 0) return products;
    const std::int64_t piece = piece_size(device, size, device.lanes());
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
    const std::optional plan = plan_gradient_bands(device.info(), shape, rows, entries);
    if (!plan) return std::nullopt;

    const PackedWeights lists =
        pack_weights(device, shape, conv.sources, {rows, plan->chunk, true, plan->columns});
    const std::int64_t size = lists.values.size();
    const Bands& bands = plan->bands;
    const std::int64_t slices = divide_up(bands.counts.bands, plan->bands_a_slice);
    const Buffer sums = device.workspace(element_count({slices, size}), Engine::Workspace::lists);
    const std::int64_t piece = piece_size(device, size, device.lanes());
    return in_sequence(
        std::string(kernel_name(sparse_kernel(rows))),
        {device.bind(weights_band_cl, "weights_band",
                     band_defines(shape.planes, bands, false)
                         .set("ROWS", rows)
                         .set("COLUMNS", plan->columns),
                     {bands.counts.slabs, bands.counts.groups, slices},
                     {x, dy, lists.starts, lists.positions, device.upload(bands.table), sums, size,
                      planes_argument(shape.planes), channels_argument(shape), bands.sizes,
                      bands.counts.bands, plan->bands_a_slice, LocalFloats{bands.local_floats}}),
         device.bind(listed_weights_cl, "return_gradients", {}, {divide_up(size, piece)},
                     {sums, slices, lists.values, dw, size, piece})});
}

}  // namespace espalier
