// Kernels that were chosen by measurement.
#pragma once

#include <optional>

#include "engine/conv/kernel_choice.h"

namespace espalier {

/// The fastest kernel for one layer of a model, at one size, on one kind of device.
struct TunedKernel {
    /// From `tuning_name`.
    std::string device;
    std::string layer;
    Shape input;
    ConvKernel kernel = ConvKernel::dense;

    bool operator==(const TunedKernel&) const = default;
};

using Tuning = std::vector<TunedKernel>;

/// All that a choice depends on. It leaves out the driver's version, so that a pack stays tuned.
std::string tuning_name(const DeviceInfo& device);

/// The kernel recorded for the device, layer and input of `wanted`.
std::optional<ConvKernel> find_kernel(const Tuning& tuning, const TunedKernel& wanted);

/// Replaces any earlier choice for the same device, layer and input.
void record_kernel(Tuning& tuning, const TunedKernel& tuned);

/// Runs the launches in turns. A sparse one must win clearly, since the times are noisy.
ConvKernel fastest_kernel(Device& device, const std::map<ConvKernel, Launch>& launches);

}  // namespace espalier
