#include "engine/conv/wide_schedule.h"

#include <algorithm>
#include <array>
#include <bit>

#include "base/arithmetic.h"

namespace espalier {
namespace {

/// docs/internals/gpus.md says where each figure comes from.
struct Habits {
    /// The largest dense tile, and the pixels of the largest sparse one.
    Tile dense;
    std::int64_t sparse_pixels;
    /// The work-items that run in step, and the fewest of them that may share a slice.
    std::int64_t wave, least_wave;
    /// In a work-group that has no slices, and in one that has.
    std::int64_t members, most_members;
    /// So many work-items keep one compute unit busy, and so many where each has a dense tile.
    std::int64_t enough, enough_dense;
};

/// In the order of `GpuFamily`.
constexpr std::array<Habits, 7> all_habits{{{{16, 4}, 8, 32, 32, 128, 256, 1024, 1024},
                                            {{16, 4}, 4, 32, 8, 128, 256, 512, 192},
                                            {{4, 4}, 4, 16, 16, 64, 0, 512, 512},
                                            {{8, 4}, 4, 64, 64, 128, 256, 1024, 1024},
                                            {{4, 2}, 2, 32, 32, 32, 0, 256, 256},
                                            {{8, 2}, 4, 16, 16, 256, 0, 1, 1},
                                            {{4, 4}, 4, 32, 32, 32, 0, 1, 1}}};

/// A slice is worth its share of the adding up if it has this many entries, or if it is sparse,
/// this many channels in each list.
constexpr std::int64_t least_slice_entries = 16;

const Habits& habits_of(const DeviceInfo& device) {
    return all_habits.at(static_cast<std::size_t>(family_of(device)));
}

std::int64_t power_from(std::int64_t count) {
    return static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(count));
}

}  // namespace

GpuFamily family_of(const DeviceInfo& device) {
    const std::string name = lower_case(device.name + ' ' + device.platform);
    const auto has = [&](const char* word) { return name.find(word) != std::string::npos; };
    if (has("mali") || has("immortalis")) return GpuFamily::mali;
    if (has("adreno")) return GpuFamily::adreno;
    if (has("vivante")) return GpuFamily::vivante;
    if (device.type == DeviceType::accelerator) return GpuFamily::dsp;
    if (device.type == DeviceType::cpu) return GpuFamily::lanes;
    return has("nvidia") ? GpuFamily::nvidia : GpuFamily::desktop;
}

std::int64_t wave_for(const DeviceInfo& device, const ConvShape& shape) {
    return std::min(habits_of(device).wave, power_from(shape.planes.output_pixels()));
}

std::int64_t narrowest_wave(const DeviceInfo& device, const ConvShape& shape) {
    return std::min(habits_of(device).least_wave, wave_for(device, shape));
}

WidePlan plan_tiles(const DeviceInfo& device, const ConvShape& shape,
                    const ConvSchedule& schedule) {
    const Habits& habits = habits_of(device);
    const bool dense = schedule.kernel == ConvKernel::dense;
    const std::int64_t pixels = shape.planes.output_pixels();
    const std::int64_t wave = wave_for(device, shape);
    const std::int64_t least_wave = narrowest_wave(device, shape);
    const std::int64_t shares =
        std::min(shape.inputs, (dense ? shape.filter_size() : shape.inputs) / least_slice_entries);
    const auto most_slices = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(
        std::max<std::int64_t>(1, std::min(habits.most_members / least_wave, shares))));
    const auto width = [&](std::int64_t slices) {
        return slices == 1 ? wave : std::min(wave, habits.most_members / slices);
    };
    const auto members = [&](Tile tile, std::int64_t slices) {
        return round_up(pixels, width(slices) * tile.vectors) / tile.vectors * slices;
    };
    const auto too_few = [&](Tile tile, std::int64_t slices) {
        return members(tile, slices) * divide_up(shape.outputs, tile.rows) * shape.groups <
               (dense ? habits.enough_dense : habits.enough) * device.compute_units;
    };

    Tile tile =
        dense ? Tile{std::min(habits.dense.rows, power_from(shape.outputs)), habits.dense.vectors}
              : Tile{block_rows(schedule.kernel), habits.sparse_pixels};
    // The last tile's empty places are computed too, and fetching an entry is as dear as two
    // pixels.
    const auto cost = [&](Tile one) { return members(one, most_slices) * (one.vectors + 2); };
    for (Tile narrower = tile; --narrower.vectors > 0;)
        tile = cost(narrower) < cost(tile) ? narrower : tile;
    while (tile.rows > 4 && 3 * round_up(shape.outputs, tile.rows) >= 4 * shape.outputs)
        tile.rows /= 2;
    while (too_few(tile, most_slices) && (tile.rows > 4 || tile.vectors > 1))
        (tile.rows > 4 * tile.vectors || tile.vectors == 1 ? tile.rows : tile.vectors) /= 2;
    tile = schedule.tile.value_or(tile);

    WorkGroup group;
    while (group.slices < most_slices && too_few(tile, group.slices)) group.slices *= 2;
    group.pixels = width(group.slices);
    // With no slices to fill it, a work-group grows along the pixels. A spare wave ends at once.
    if (group.slices == 1 && wave * tile.vectors < pixels) group.pixels = habits.members;
    return {tile, schedule.work_group.value_or(group)};
}

WidePlan plan_strips(const DeviceInfo& device, const Planes& planes, std::int64_t channels,
                     const ConvSchedule& schedule) {
    constexpr std::int64_t most_unrolled_taps = 49;
    const std::int64_t enough = habits_of(device).enough * device.compute_units;
    std::int64_t strip = 4;
    while (strip > 1 &&
           (strip > planes.y.output || channels * planes.output_pixels() < strip * enough))
        strip /= 2;
    if (schedule.tile) strip = schedule.tile->vectors;
    if (planes.y.dilation > 1 || planes.y.stride > planes.y.kernel ||
        planes.taps() > most_unrolled_taps)
        strip = 1;
    return {{1, strip}, schedule.work_group.value_or(group_over_rows(device, planes.x.output))};
}

WorkGroup group_over_rows(const DeviceInfo& device, std::int64_t columns) {
    const Habits& habits = habits_of(device);
    // A CPU's lanes lie only along the first axis, and it runs less than a wave one by one.
    const std::int64_t width = family_of(device) == GpuFamily::lanes && columns > 2
                                   ? habits.wave
                                   : std::min(habits.wave, power_from(columns));
    return {width, habits.members / width};
}

WorkGroup cut_down(WorkGroup wanted, std::uint64_t limit) {
    const auto most = static_cast<std::int64_t>(std::bit_floor(limit));
    const std::int64_t pixels = std::min(wanted.pixels, most);
    return {pixels, std::min(wanted.slices, most / pixels)};
}

}  // namespace espalier
