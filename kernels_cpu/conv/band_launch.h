// The part of a launch in bands that is the same for floats and for words of bytes.
#pragma once

#include "kernels_cpu/device/cpu.h"

namespace espalier {

/// As in `Neighbours` and `BandJob`.
struct BandNeighbours {
    std::optional<Planes> filter;
    bool filters_in_place = false;
    bool pooled = false;
};

struct BandLaunch {
    /// It has no activations, no filter's weights and no `Finish`.
    simd::BandJob job;
    std::int64_t items, scratch_floats;
    std::vector<Buffer> held;
};

BandLaunch plan_bands(Cpu& cpu, ConvShape shape, PackedWeights weights, std::int64_t tile_vectors,
                      const BandNeighbours& neighbours);

/// The layer as if its window had been applied already.
ConvShape on_outputs(ConvShape shape);

}  // namespace espalier
