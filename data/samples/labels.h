// From stored labels and mask values to class numbers.
#pragma once

#include "data/samples/samples.h"

namespace espalier {

/// A class, or `ignored_label`, for each of `labels`; `column` names their samples.
/// Throws InputError.
std::vector<std::int32_t> class_numbers(const std::vector<double>& labels, const Column& column,
                                        const DataSettings& settings);

/// Throws InputError unless each is below `classes`.
void check_class_numbers(const std::vector<std::int32_t>& numbers, const Column& column,
                         std::int64_t classes);

/// Appends a class below `classes`, or `ignored_label`, for each pixel of `column`'s sample
/// `index`, of which `mask` is a part. Throws InputError.
void append_mask_classes(const Raster& mask, const Column& column, std::int64_t index,
                         const DataSettings& settings, std::int64_t classes,
                         std::vector<std::int32_t>& numbers);

}  // namespace espalier
