// Kernels that were chosen by measurement, remembered on disk by device and layer.
#pragma once

#include <filesystem>
#include <optional>

#include "runtime/kernel_choice.h"

namespace espalier {

/// A layer is known by its shape and its counts of weights, so models that share one share its
/// choice. A file that is damaged, or from a later release, counts as missing.
class Tuning {
public:
    /// With an empty `folder` it knows nothing.
    Tuning(const DeviceInfo& device, std::filesystem::path folder);

    std::optional<ConvKernel> find(const ConvShape& shape, const StoredWeights& stored) const;

    /// Throws StorageError.
    void remember(const ConvShape& shape, const StoredWeights& stored, ConvKernel kernel) const;

private:
    std::filesystem::path file_for(const ConvShape& shape, const StoredWeights& stored) const;

    std::string identity_;
    std::filesystem::path folder_;
};

/// Runs the launches in turns. A sparse one must win clearly, since the times are noisy.
ConvKernel fastest_kernel(Device& device, const std::map<ConvKernel, Launch>& launches);

}  // namespace espalier
