// The tiles and work-groups of the wide shape, where a schedule leaves them open.
#pragma once

#include "engine/conv/conv_shape.h"
#include "engine/conv/schedule.h"

namespace espalier {

/// Devices that want the same defaults. `lanes` is a CPU whose driver runs work-items in the lanes
/// of its vectors. A `dsp` has the wide shape only for its integers.
enum class GpuFamily { desktop, nvidia, mali, adreno, vivante, lanes, dsp };

GpuFamily family_of(const DeviceInfo& device);

struct WidePlan {
    Tile tile;
    WorkGroup group;
};

/// How many work-items run in step along the layer's pixels. A work-group has one or more waves.
std::int64_t wave_for(const DeviceInfo& device, const ConvShape& shape);

/// A work-group may be this narrow, to have more slices. Several of those then run in step.
std::int64_t narrowest_wave(const DeviceInfo& device, const ConvShape& shape);

/// For `Routine::wide`.
WidePlan plan_tiles(const DeviceInfo& device, const ConvShape& shape, const ConvSchedule& schedule);

/// For a window over each plane of `channels` by itself. The tile's `vectors` are outputs below one
/// another, and the work-group's `slices` are rows of such strips.
WidePlan plan_strips(const DeviceInfo& device, const Planes& planes, std::int64_t channels,
                     const ConvSchedule& schedule = {});

/// A work-group that lies along rows of that many columns.
WorkGroup group_over_rows(const DeviceInfo& device, std::int64_t columns);

/// As much of `wanted` as `limit` work-items allow. Slices go before pixels do.
WorkGroup cut_down(WorkGroup wanted, std::uint64_t limit);

}  // namespace espalier
