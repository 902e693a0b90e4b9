#include "engine/conv/bands.h"

#include <limits>

#include "base/arithmetic.h"
#include "engine/device/of_ints.h"

namespace espalier {
namespace {

/// What one tile reads of a chunk fits a first-level cache of 32 kB.
constexpr std::int64_t tile_input_bytes = 28 << 10;
/// Pairs gain from longer lists, even where some of it then misses.
constexpr std::int64_t paired_input_bytes = 34 << 10;
/// Longer lists hide no more of the cost of starting one, and crowd the second-level cache.
constexpr double longest_list = 128;
/// By then, the stores that staged the first channel have left the core.
constexpr std::int64_t most_filtered = 8;

/// Costs in cycles of a core with two multiply-add units. They need only rank the divisions: on
/// bench/inference.py, halving or doubling one moves the result by a few percent.
namespace cost {
constexpr double work_item = 1500;
constexpr double run = 30;  // of neighbouring addresses in global memory
constexpr double row = 6;
constexpr double moved_vector = 2;
constexpr double list = 15;
constexpr double multiply_add = 0.5;
constexpr double latency = 4;
constexpr double fetched_word = 0.5;
/// A lone weight waits for its loads, which are slower where they cross a cache line.
constexpr double misaligned = 1.2;
constexpr double misaligned_line = 2;
/// So does a pair, which shares only some.
constexpr double paired = 1.5;
/// As shares of a work-item: for the last one, which runs alone, and for each megabyte it keeps.
constexpr double straggler = 0.15;
constexpr double megabyte = 0.4;
}  // namespace cost

double estimate_cycles(const DeviceInfo& device, const ConvShape& shape, const BandWork& work,
                       const Band& band, const BandLayout& layout) {
    const BandCounts counts = count_bands(shape, band);
    const std::int64_t vectors = divide_up(layout.places, device.lanes());
    const double tiles = real(divide_up(vectors, work.tile.vectors));
    const double products = real(vectors) * vector_cycles(device, work, band, layout);
    const double entry = std::max(cost::latency * tiles, products) +
                         cost::fetched_word * (tiles + real(work.tile.rows + 1));
    const double item =
        cost::work_item +
        real(shape.inputs) * real(layout.copies) *
            moving_cycles(device, shape, band, band.y->halo, band.x->halo) +
        (work.filtered > 0 ? real(shape.inputs * shape.planes.taps()) * real(vectors) : 0) +
        entry * real(work.entries) / real(counts.slabs * counts.groups) +
        cost::list * tiles *
            real(divide_up(shape.inputs, work.chunk) * band.slab / work.tile.rows) +
        real(band.slab) * moving_cycles(device, shape, band, 0, 0);
    const std::int64_t rounds =
        divide_up(counts.slabs * counts.groups * counts.bands, device.compute_units);
    return item * (real(rounds) + cost::straggler) *
           (1 + cost::megabyte * real(layout.local_floats * float_bytes) / (1 << 20));
}

/// Whole images, whole rows of one, or a few rows of some of its columns.
std::vector<std::array<std::int64_t, 3>> band_sizes(const Planes& planes, std::int64_t lanes,
                                                    std::int64_t row_step) {
    std::vector<std::array<std::int64_t, 3>> sizes;
    for (const std::int64_t images : part_sizes(planes.count))
        sizes.push_back({images, planes.y.output, planes.x.output});
    for (const std::int64_t rows : part_sizes(planes.y.output, row_step))
        sizes.push_back({1, rows, planes.x.output});
    for (const std::int64_t columns : part_sizes(planes.x.output, lanes)) {
        for (std::int64_t rows = row_step; rows <= std::min<std::int64_t>(8, planes.y.output);
             rows *= 2)
            sizes.push_back({1, rows, columns});
    }
    return sizes;
}

std::vector<AxisCopies> ways_to_copy(const WindowAxis& axis) {
    std::vector ways{copies_along(axis, true)};
    if (ways[0].halo > 0) ways.push_back(copies_along(axis, false));
    return ways;
}

Bands fastest_bands(const DeviceInfo& device, const ConvShape& shape, const BandWork& work) {
    const std::int64_t room = device.local_bytes / float_bytes;
    const std::set slabs = part_sizes(round_up(shape.outputs, work.tile.rows),
                                      work.paired ? shared::paired_set : work.tile.rows);
    Bands best;
    std::pair least{std::numeric_limits<std::int64_t>::max(), 0.0};
    const auto weigh = [&](Band band) {
        for (const std::int64_t slab : slabs) {
            band.slab = slab;
            const BandLayout layout = lay_out(shape.planes, work, band, device.lanes());
            const std::int64_t floats = std::max(room, layout.local_floats);
            if (floats > least.first) break;
            const std::pair price{floats, estimate_cycles(device, shape, work, band, layout)};
            if (price >= least) continue;
            least = price;
            best = describe_bands(shape, work, band, layout);
        }
    };
    for_each_band(shape.planes, device.lanes(), work.pooled ? 2 : 1, [&](Band band) {
        weigh(band);
        band.whole_vectors = true;
        if (work.paired && work.filtered == 0 && band.x->halo == 0 && band.y->halo > 0) weigh(band);
    });
    return best;
}

}  // namespace

std::set<std::int64_t> part_sizes(std::int64_t size, std::int64_t step) {
    std::set<std::int64_t> sizes{std::min(size, step)};
    for (std::int64_t parts = 1; parts * step < size; parts += 1 + parts / 4)
        sizes.insert(std::min(size, round_up(divide_up(size, parts), step)));
    return sizes;
}

std::int64_t band_chunk(const DeviceInfo& device, const ConvShape& shape, Tile tile, double live) {
    const WindowAxis& x = shape.planes.x;
    const AxisCopies shared = copies_along(x, true);
    const std::int64_t run = tile.vectors * device.lanes();
    const std::int64_t row =
        std::min(std::ssize(shared.origins) * (run + round_up(shared.halo, cache_line_floats)),
                 x.kernel * run);
    const std::int64_t cached = tile_input_bytes / (shape.planes.y.kernel * row * float_bytes);
    // A copy takes up to three cache lines of local memory, however little it holds.
    const std::int64_t fitting =
        device.local_bytes / 4 /
        (shape.planes.y.kernel * std::max(row, std::ssize(shared.origins) * 3 * cache_line_floats) *
         float_bytes);
    const auto listed =
        static_cast<std::int64_t>(longest_list / std::max(1e-3, live * real(shape.planes.taps())));
    const std::int64_t most = std::max<std::int64_t>(1, std::min({cached, fitting, listed}));
    return divide_up(shape.inputs, divide_up(shape.inputs, most));
}

std::int64_t paired_chunk(const DeviceInfo& device, const ConvShape& shape, Tile tile) {
    const auto& [images, y, x] = shape.planes;
    const AxisCopies down = copies_along(y, true);
    const std::int64_t run = tile.vectors * device.lanes();
    const std::int64_t column =
        std::min(std::ssize(down.origins) * (run + down.halo * round_up(x.output, device.lanes())),
                 y.kernel * run);
    const std::int64_t most = std::clamp<std::int64_t>(
        paired_input_bytes / (x.kernel * column * float_bytes), 1, shape.inputs);
    return divide_up(shape.inputs, divide_up(shape.inputs, most));
}

std::int64_t filtered_at_once(const DeviceInfo& device, const Planes& planes) {
    return band_chunk(device, {planes, 1, most_filtered}, {1, 1}, 0);
}

BandCounts count_bands(const ConvShape& shape, const Band& band) {
    const auto& [count, y, x] = shape.planes;
    return {divide_up(shape.outputs, band.slab), shape.groups,
            divide_up(count, band.images) * divide_up(y.output, band.rows) *
                divide_up(x.output, band.columns)};
}

double moving_cycles(const DeviceInfo& device, const ConvShape& shape, const Band& band,
                     std::int64_t halo_y, std::int64_t halo_x) {
    const std::int64_t rows = band.rows + halo_y;
    const std::int64_t vectors = divide_up(band.columns + halo_x, device.lanes());
    return real(band.images * rows) * (cost::row + cost::moved_vector * real(vectors)) +
           cost::run * real(band.columns == shape.planes.x.output ? 1 : rows);
}

double vector_cycles(const DeviceInfo& device, const BandWork& work, const Band& band,
                     const BandLayout& layout) {
    const std::int64_t lanes = device.lanes();
    const bool aligned =
        work.filtered > 0 ||
        (band.x->halo == 0 && (band.y->halo == 0 || layout.row_pitch % lanes == 0));
    const double aligned_cycles =
        cost::multiply_add * real(work.tile.rows) * (work.paired ? cost::paired : 1);
    if ((work.tile.rows > 1 && !work.paired) || aligned) return aligned_cycles;
    return aligned_cycles * (lanes == cache_line_floats ? cost::misaligned_line : cost::misaligned);
}

void for_each_band(const Planes& planes, std::int64_t lanes, std::int64_t row_step,
                   const std::function<void(const Band&)>& visit) {
    const std::vector down = ways_to_copy(planes.y);
    const std::vector across = ways_to_copy(planes.x);
    for (const auto& [images, rows, columns] : band_sizes(planes, lanes, row_step)) {
        for (const AxisCopies& y : down) {
            for (const AxisCopies& x : across) visit({&y, &x, images, rows, columns, 1});
        }
    }
}

Bands describe_bands(const ConvShape& shape, const BandWork& work, const Band& band,
                     const BandLayout& layout) {
    return {of_ints<shared::Bands>(band.images, band.rows, band.columns, shape.planes.y.stride,
                                   band.y->halo, band.x->halo, layout.copies, layout.row_pitch,
                                   layout.image_pitch, layout.copy_pitch, layout.sum_pitch,
                                   work.staged(), band.slab, layout.fetched),
            offset_table(work, band, layout), count_bands(shape, band), layout.local_floats};
}

Bands divide_into_bands(const DeviceInfo& device, const ConvShape& shape, BandWork work) {
    if (device.type == DeviceType::accelerator) {
        work.fetches = true;
        Bands bands = fastest_bands(device, shape, work);
        if (bands.local_floats * float_bytes <= device.local_bytes) return bands;
        work.fetches = false;
    }
    return fastest_bands(device, shape, work);
}

}  // namespace espalier
