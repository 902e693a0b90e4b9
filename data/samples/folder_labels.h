// Which of a model's classes each class folder is.
#pragma once

#include "data/folders/class_folders.h"
#include "data/settings.h"

namespace espalier {

/// The stored label of each folder of `split`, to which `DataSettings::classes` and `ignore_label`
/// apply. Throws InputError where a folder's class is not known.
std::vector<std::int64_t> folder_labels(const ClassLayout& layout, Split split,
                                        const DataSettings& settings, const ModelClasses& model);

}  // namespace espalier
