#include "engine/conv/band_layout.h"

#include "base/arithmetic.h"

namespace espalier {
namespace {

/// An odd number of cache lines, so that neighbouring channels fall in different sets.
std::int64_t spread_out(std::int64_t floats) {
    return (divide_up(floats, cache_line_floats) | 1) * cache_line_floats;
}

/// How much of the input lies under the copies for so many outputs.
std::int64_t span_of(const WindowAxis& axis, const AxisCopies& copies, std::int64_t outputs) {
    const std::int64_t spread = std::ranges::max(copies.origins) - copies.origins[0];
    return std::min(axis.input, (outputs + copies.halo - 1) * axis.stride + spread + 1);
}

}  // namespace

AxisCopies copies_along(const WindowAxis& axis, bool shared) {
    AxisCopies copies;
    for (std::int64_t tap = 0; tap < axis.kernel; ++tap) {
        const std::int64_t reach = tap * axis.dilation;
        const std::int64_t origin = (shared ? reach % axis.stride : reach) - axis.pad_begin;
        const std::int64_t copy =
            std::ranges::find(copies.origins, origin) - copies.origins.begin();
        if (copy == std::ssize(copies.origins)) copies.origins.push_back(origin);
        copies.taps.push_back({copy, shared ? reach / axis.stride : 0});
    }
    copies.halo = copies.taps.back().shift;
    if (axis.stride == 1) {
        copies.overlap =
            std::clamp<std::int64_t>(std::min(axis.pad_begin, axis.pad_end), 0, copies.halo);
    }
    return copies;
}

BandLayout lay_out(const Planes& planes, const BandWork& work, const Band& band,
                   std::int64_t lanes) {
    BandLayout layout{.copies = std::ssize(band.y->origins) * std::ssize(band.x->origins),
                      .row_pitch = round_up(band.x->pitch(planes.x, band.columns),
                                            band.whole_vectors ? lanes : 1)};
    layout.image_pitch = band.y->pitch(planes.y, band.rows) * layout.row_pitch;
    layout.places =
        (band.images - 1) * layout.image_pitch + (band.rows - 1) * layout.row_pitch + band.columns;
    // Both are read and written in whole vectors, which may start at the last place.
    layout.sum_pitch = spread_out(layout.places + lanes);
    layout.copy_pitch =
        spread_out(layout.places + lanes + band.y->halo * layout.row_pitch + band.x->halo);
    if (work.fetches) {
        const std::int64_t rows =
            (band.images - 1) * planes.y.input + span_of(planes.y, *band.y, band.rows);
        layout.fetched = (rows - 1) * planes.x.input + span_of(planes.x, *band.x, band.columns);
    }
    layout.local_floats = (band.slab + (work.filtered > 0 ? work.chunk : 0)) * layout.sum_pitch +
                          work.staged() * (layout.copies * layout.copy_pitch + layout.fetched);
    return layout;
}

std::vector<std::int32_t> offset_table(const BandWork& work, const Band& band,
                                       const BandLayout& layout) {
    std::vector<std::int32_t> table;
    for (const std::int64_t row : band.y->origins) {
        for (const std::int64_t column : band.x->origins)
            table.insert(table.end(),
                         {static_cast<std::int32_t>(row), static_cast<std::int32_t>(column)});
    }
    for (std::int64_t channel = 0; channel < (work.filtered > 0 ? 1 : work.chunk); ++channel) {
        for (const auto y : band.y->taps) {
            for (const auto x : band.x->taps) {
                const std::int64_t copy =
                    channel * layout.copies + y.copy * std::ssize(band.x->origins) + x.copy;
                table.push_back(static_cast<std::int32_t>(copy * layout.copy_pitch +
                                                          y.shift * layout.row_pitch + x.shift));
            }
        }
    }
    for (std::int64_t channel = 0; work.filtered > 0 && channel < work.chunk; ++channel)
        table.push_back(static_cast<std::int32_t>(channel * layout.sum_pitch));
    return table;
}

}  // namespace espalier
