// How one layer with weights is run. It is plain data, so a tuner can choose it and a pack can
// store it. Whatever it is, the layer's results are the same to rounding.
#pragma once

#include <optional>
#include <string_view>

#include "engine/device/device_info.h"

namespace espalier {

/// The value of a sparse kernel is how many output channels share each stored entry. Packs and
/// reports store these numbers.
enum class ConvKernel { dense = 0, sparse = 1, sparse_block4 = 4 };

std::string_view kernel_name(ConvKernel kernel);

/// The sparse kernel for blocks of `rows` output channels, which is 1 or 4; and the way back.
constexpr ConvKernel sparse_kernel(std::int64_t rows) {
    return static_cast<ConvKernel>(rows);
}
constexpr std::int64_t block_rows(ConvKernel kernel) {
    return static_cast<std::int64_t>(kernel);
}

/// The sums that a work-item keeps in registers: output channels by vectors of pixels.
struct Tile {
    std::int64_t rows = 1;
    std::int64_t vectors = 1;

    bool operator==(const Tile&) const = default;
};

/// Only the wide shape has these. Work-items lie along the pixels, and `slices` of them share each
/// sum, which keeps a GPU busy on a layer with few pixels. A kernel that allows fewer gets fewer.
struct WorkGroup {
    std::int64_t pixels = 1;
    std::int64_t slices = 1;

    bool operator==(const WorkGroup&) const = default;
};

/// A part that is left out takes the default of routine.h or wide_schedule.h.
struct ConvSchedule {
    ConvKernel kernel = ConvKernel::dense;
    std::optional<Tile> tile;
    std::optional<WorkGroup> work_group;

    bool operator==(const ConvSchedule&) const = default;
};

/// A schedule from a file may be for another release, or damaged.
bool can_run(const DeviceInfo& device, const ConvSchedule& schedule);

}  // namespace espalier
