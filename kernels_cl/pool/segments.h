// The work of a kernel that is built on segments.cl.
#pragma once

#include "base/arithmetic.h"
#include "kernels_cl/tensor/planes.h"
#include "kernels_cl/tensor/pointwise.h"

namespace espalier {

struct Segments {
    std::int64_t work_items;
    std::int64_t piece;
};

inline Segments divide_into_segments(const Device& device, const Planes& planes,
                                     std::int64_t tile = 1) {
    const std::int64_t segments = planes.count * divide_up(planes.y.output, tile) *
                                  divide_up(planes.x.output, device.lanes());
    const std::int64_t piece = piece_size(device, segments, 1);
    return {divide_up(segments, piece), piece};
}

}  // namespace espalier
