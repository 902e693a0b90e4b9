// The names that people give the splits of a data set: train, Testing, val2017, seg_test...
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/names.h"

namespace espalier {

/// After `train`, in the order in which they serve as the test split.
enum class SplitRole { train, test, validation, evaluation };
inline constexpr Names<SplitRole, 4> split_role_names{{"train", "test", "val", "eval"}};

struct SplitName {
    SplitRole role = SplitRole::train;
    /// The other words of the name.
    std::vector<std::string> rest;
};

/// In lower case. Words end at anything but letters and digits, between a letter and a digit, and
/// before the capitals of camelCase.
std::vector<std::string> words_of(std::string_view name);

/// Nothing unless one of the words names a split.
std::optional<SplitName> split_name(std::string_view name);

}  // namespace espalier
