// Remembers a model's measured kernels, for every device, in the cache folder.
#pragma once

#include "base/cache_folder.h"
#include "boards/runner/measure.h"

namespace espalier {

/// `model` is a `model_identity`. A file that is damaged, or from a later release, counts as
/// missing.
Tuning remembered_tuning(std::string_view model,
                         const std::filesystem::path& folder = default_cache_folder());

/// Throws StorageError unless a tuning could be kept there.
void check_can_remember_tuning(const std::filesystem::path& folder = default_cache_folder());

/// Adds to what is there. Throws StorageError.
void remember_tuning(std::string_view model, const Tuning& tuning,
                     const std::filesystem::path& folder = default_cache_folder());

}  // namespace espalier
