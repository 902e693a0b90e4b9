#include "engine/tensor/pool_shape.h"

#include <algorithm>
#include <limits>

namespace espalier {
namespace {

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

PoolKind kind_of(Ties ties) {
    return ties == Ties::pick ? PoolKind::picked_median : PoolKind::spread_median;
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
    return shape_under(pool.window, input, kind_of(pool.ties), pool.border);
}

PoolShape pool_shape(const GlobalMedianPool& pool, const Shape& input) {
    const std::int64_t size = plane_size(input);
    return {planes_under({{.input = size, .kernel = size}}, input[0] * input[1]),
            kind_of(pool.ties)};
}

}  // namespace espalier
