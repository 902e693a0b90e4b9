// A network of min and max, as the list of numbers that simd/median_steps.h runs.
#pragma once

#include "engine/tensor/planes.h"

namespace espalier {

/// As in `simd::MedianRows`.
struct MedianProgram {
    std::vector<std::int32_t> steps;
    std::vector<std::int32_t> results;
    /// What the wires take.
    std::int32_t words = 0;
};

/// For `tile` windows, whose `taps` are at those places among the keys.
MedianProgram median_program(const Planes& planes, std::int64_t tile,
                             const std::vector<std::int32_t>& taps, std::int64_t lanes);

}  // namespace espalier
