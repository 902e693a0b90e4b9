// What `espalier tune` leaves in the cache folder for later runs.
#pragma once

#include <filesystem>

#include "base/observer.h"
#include "kernels_cl/train/conv/tuning.h"

namespace espalier {

std::filesystem::path training_tuning_file(const DeviceInfo& device);

/// A file that is damaged, or from a later release, counts as missing, and `observer` is warned.
TrainingTuning remembered_training_tuning(const DeviceInfo& device,
                                          Observer& observer = unobserved);

/// Throws StorageError.
void remember_training_tuning(const TrainingTuning& tuning, const std::filesystem::path& file);

}  // namespace espalier
