// What the pixels of a data set's masks stand for: their numbers, their alpha, or their colours.
#pragma once

#include "data/class_names.h"
#include "data/codecs/image.h"
#include "data/settings.h"

namespace espalier {

/// Gives the stored label of each pixel, to which `DataSettings::classes` and `ignore_label` apply.
/// `files` are the masks of all splits, so that these agree. Throws InputError where the classes
/// are not known, and so does the result.
MaskValue mask_values(const std::vector<std::string>& files, const DataSettings& settings,
                      const ModelClasses& model);

/// `names_to_learn` for these masks: the colours of their classes, if they have any.
std::vector<std::string> mask_names_to_learn(const std::vector<std::string>& files,
                                             const DataSettings& settings,
                                             const ModelClasses& model);

}  // namespace espalier
