// Divides a weight gradient among the work-items of weights_band.cl.
#pragma once

#include <optional>

#include "engine/conv/bands.h"

namespace espalier {

struct GradientBands {
    Bands bands;
    /// Input channels that are staged at a time.
    std::int64_t chunk;
    /// Entries whose sums are in registers together.
    std::int64_t columns;
    std::int64_t bands_a_slice;
};

/// For lists of that many `entries`, each for `rows` output channels. The division decides the
/// order of additions, so it takes no account of how many cores there are. Nothing comes back if
/// none fits local memory.
std::optional<GradientBands> plan_gradient_bands(const DeviceInfo& device, const ConvShape& shape,
                                                 std::int64_t rows, std::int64_t entries);

}  // namespace espalier
