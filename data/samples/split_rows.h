// Divides samples between training and test.
#pragma once

#include "data/request.h"
#include "data/settings.h"

namespace espalier {

/// 0 to count - 1.
std::vector<std::int64_t> all_rows(std::int64_t count);

/// Those of `count` samples that are in the requested split, in rising order: all of them if they
/// are the data's `own` split. Throws InputError if the settings conflict or leave a split empty.
std::vector<std::int64_t> split_rows(std::int64_t count, bool own, const DataSettings& settings,
                                     const DataRequest& request);

}  // namespace espalier
