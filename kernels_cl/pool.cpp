#include "kernels_cl/pool.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "base/arithmetic.h"
#include "graph/selection_network.h"
#include "kernels_cl/pointwise.h"
#include "kernels_cl/pool.cl.h"

namespace espalier {
namespace {

/// Up to 7x7 a network of n log^2 n exchanges beats 32 counting passes, and still compiles quickly.
constexpr std::int64_t most_network_taps = 49;

/// The taps for the rows under one window. A row of padding is filled, so an average that must not
/// count it gives the other rows more weight.
void unfold_rows(const std::vector<std::int64_t>& sources, PoolKind kind, AxisTaps& taps) {
    const auto counted = std::ranges::count_if(sources, [&](std::int64_t source) {
        if (kind == PoolKind::padded_average) return source != past_padding;
        return kind != PoolKind::average || source >= 0;
    });
    const float weight = static_cast<float>(sources.size()) / static_cast<float>(counted);
    for (const std::int64_t source : sources)
        taps.push_back(source < 0 ? std::vector<Tap>{} : std::vector<Tap>{{source, weight}});
}

PoolShape shape_under(const Window& window, const Shape& input, PoolKind kind,
                      Border border = Border::zero) {
    const std::vector<WindowAxis> axes = place_window(window, input);
    PoolShape shape{planes_under(axes, input[0] * input[1]), kind, border};
    if (axes.size() < 3) return shape;

    const std::int64_t outputs = axes[0].output * axes[1].output;
    const std::int64_t rows = axes[0].kernel * axes[1].kernel;
    shape.planes.y = {element_count({outputs, rows}), outputs, rows, rows};
    shape.unfolding = {{shape.planes.count, input[2] * input[3], input[4]},
                       {},
                       kind == PoolKind::maximum ? -std::numeric_limits<float>::infinity() : 0};
    for (std::int64_t output = 0; output < outputs; ++output)
        unfold_rows(window_sources({axes[0], axes[1]}, output, border), kind,
                    shape.unfolding->taps);
    return shape;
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
    return shape_under(pool.window, input, PoolKind::maximum);
}

PoolShape pool_shape(const AveragePool& pool, const Shape& input) {
    return shape_under(pool.window, input,
                       pool.count_padding ? PoolKind::padded_average : PoolKind::average);
}

PoolShape pool_shape(const MedianPool& pool, const Shape& input) {
    return shape_under(pool.window, input,
                       pool.ties == Ties::pick ? PoolKind::picked_median : PoolKind::spread_median,
                       pool.border);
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
    Launch launch = reading_unfolded(device, shape.unfolding, x, [&](const Buffer& rows) {
        return device.bind(pool_cl, "pool", defines, {divide_up(segments, piece)},
                           {rows, y, trace, planes_argument(planes), piece});
    });
    launch.name = name;
    return launch;
}

}  // namespace espalier
