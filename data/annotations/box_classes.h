// Which of a model's classes each category of labelled boxes is.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/annotations/category.h"
#include "data/request.h"
#include "data/settings.h"

namespace espalier {

struct BoxClasses {
    /// One for each category. `ignored_label` leaves its boxes out.
    std::vector<std::int32_t> labels;
    /// Says so if the numbering is a guess.
    std::optional<std::string> warning;
};

/// `categories` are in the order of their ids, and `used` says which of them have boxes. Throws
/// InputError if one of those has no class. docs/reference/boxes.md gives the rules.
BoxClasses box_classes(const std::vector<Category>& categories, const std::vector<bool>& used,
                       const DataSettings& settings, const ModelClasses& model);

}  // namespace espalier
