#include "kernels_cl/pool.h"

#include <fmt/core.h>

#include "base/arithmetic.h"
#include "graph/selection_network.h"
#include "kernels_cl/pointwise.h"
#include "kernels_cl/pool.cl.h"

namespace espalier {
namespace {

/// Up to 7x7 a network of n log^2 n exchanges beats 32 counting passes, and still compiles quickly.
constexpr std::int64_t most_network_taps = 49;

Planes planes_of(const Window& window, const Shape& input) {
    return planes_under(window, input, input[0] * input[1]);
}

std::string network_source(std::int64_t taps) {
    std::string source;
    for (const Exchange exchange : median_network(static_cast<int>(taps))) {
        source += fmt::format("EXCHANGE({},{})", exchange.low, exchange.high);
    }
    return source;
}

}  // namespace

PoolShape pool_shape(const MaxPool& pool, const Shape& input) {
    return {planes_of(pool.window, input), PoolKind::maximum};
}

PoolShape pool_shape(const AveragePool& pool, const Shape& input) {
    return {planes_of(pool.window, input),
            pool.count_padding ? PoolKind::padded_average : PoolKind::average};
}

PoolShape pool_shape(const MedianPool& pool, const Shape& input) {
    return {planes_of(pool.window, input),
            pool.ties == Ties::pick ? PoolKind::picked_median : PoolKind::spread_median,
            pool.border};
}

Defines border_defines(const PoolShape& shape) {
    return window_defines(shape.planes).set("BORDER", static_cast<int>(shape.border));
}

Launch pool(Device& device, const PoolShape& shape, const Buffer& x, const Buffer& y,
            const Buffer& trace) {
    const Planes& planes = shape.planes;
    Defines defines = border_defines(shape)
                          .set("KIND", static_cast<int>(shape.kind))
                          .set("TRACE", trace.memory ? 1 : 0);
    std::string name = shape.kind == PoolKind::maximum ? "max_pool" : "average_pool";
    if (shape.kind == PoolKind::picked_median || shape.kind == PoolKind::spread_median) {
        const bool small = planes.taps() <= most_network_taps;
        if (small) defines.set("NETWORK", network_source(planes.taps()));
        name = small ? "median_network" : "median_bisection";
    }
    defines.flush_denormals =
        shape.kind == PoolKind::average || shape.kind == PoolKind::padded_average;

    const std::int64_t segments =
        planes.count * planes.y.output * divide_up(planes.x.output, device.lanes());
    const std::int64_t piece = piece_size(device, segments, 1);
    Launch launch = device.bind(pool_cl, "pool", defines, {divide_up(segments, piece)},
                                {x, y, trace, planes_argument(planes), piece});
    launch.name = name;
    return launch;
}

}  // namespace espalier
