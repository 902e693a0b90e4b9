#include "kernels_cl/train/conv/gradient_bands.h"

#include <algorithm>
#include <limits>

#include "base/arithmetic.h"

namespace espalier {
namespace {

/// The staged input stays in a first-level cache of 32 kB, and the staged dy in the second.
constexpr std::int64_t most_stage_floats = 6 << 10;
constexpr std::int64_t most_gradient_floats = 48 << 10;
constexpr std::int64_t wanted_items = 16;

/// In cycles, as in bands.cpp.
constexpr double tile_cost = 30;
constexpr double list_cost = 15;

double estimate_cycles(const DeviceInfo& device, const ConvShape& shape, const BandWork& work,
                       const Band& band, const BandLayout& layout) {
    const auto& [rows, columns] = work.tile;
    const BandCounts counts = count_bands(shape, band);
    const double lists =
        real(shape.groups * divide_up(shape.inputs, work.chunk) * divide_up(shape.outputs, rows));
    const double tiles = (real(work.entries) + lists * real(columns - 1) / 2) / real(columns);
    const double vector = vector_cycles(device, work, band, layout) * real(columns);
    return real(counts.bands) *
           (real(counts.slabs * counts.groups * shape.inputs * layout.copies) *
                moving_cycles(device, shape, band, band.y->halo, band.x->halo) +
            real(shape.groups * shape.outputs) * moving_cycles(device, shape, band, 0, 0) +
            tiles * (tile_cost + vector * real(divide_up(layout.places, device.lanes()))) +
            lists * list_cost);
}

}  // namespace

std::optional<GradientBands> plan_gradient_bands(const DeviceInfo& device, const ConvShape& shape,
                                                 std::int64_t rows, std::int64_t entries) {
    const std::int64_t columns = rows == 1 || device.vector_registers >= 32 ? 4 : 3;
    const std::int64_t room = device.local_bytes / float_bytes;
    const auto even_part = [](std::int64_t size, std::int64_t most) {
        return divide_up(size, divide_up(size, std::max<std::int64_t>(1, most)));
    };
    std::optional<GradientBands> best;
    double least = std::numeric_limits<double>::infinity();
    for_each_band(shape.planes, device.lanes(), 1, [&](Band band) {
        BandWork work{{rows, columns}, 1, entries};
        const BandLayout one = lay_out(shape.planes, work, band, device.lanes());
        const std::int64_t channel_floats = one.copies * one.copy_pitch;
        work.chunk =
            even_part(shape.inputs, std::min(most_stage_floats, room / 2) / channel_floats);
        band.slab =
            rows * even_part(divide_up(shape.outputs, rows),
                             std::min(most_gradient_floats, room / 2) / one.sum_pitch / rows);
        const BandLayout layout = lay_out(shape.planes, work, band, device.lanes());
        if (layout.local_floats > room) return;
        // What spills from the first-level cache is read at about half the speed.
        const double cycles = estimate_cycles(device, shape, work, band, layout) *
                              (channel_floats + rows * one.sum_pitch > most_stage_floats ? 2 : 1);
        if (cycles >= least) return;
        least = cycles;
        const BandCounts counts = count_bands(shape, band);
        best = {describe_bands(shape, work, band, layout), work.chunk, columns,
                divide_up(counts.bands, divide_up(wanted_items, counts.slabs * counts.groups))};
    });
    return best;
}

}  // namespace espalier
