// Which median kernel is quickest for a window, and how its work and memory are divided.
#pragma once

#include <optional>

#include "kernels_cl/device/device.h"
#include "kernels_cl/pool/shared.h"
#include "kernels_cl/tensor/planes.h"

namespace espalier {

/// They give the same outputs and traces.
enum class MedianMethod { network, ranks, bisection };

struct MedianPlan {
    MedianMethod method = MedianMethod::bisection;
    /// For `network`: how many rows of outputs share their work.
    std::int64_t tile = 1;
    /// For the others: the teams, and the elements of scratch memory that they need together.
    std::int64_t teams = 0;
    std::int64_t scratch = 0;
    shared::Tiling tiling{};
};

/// Bits that median_ranks sorts by at once.
int digit_bits(const Device& device);

/// Nothing if the method cannot take this window. `bisection` takes any.
std::optional<MedianPlan> plan_median(const Device& device, const Planes& planes,
                                      MedianMethod method);

MedianPlan plan_median(const Device& device, const Planes& planes);

}  // namespace espalier
