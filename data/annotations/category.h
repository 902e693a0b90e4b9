// A class of boxes, as the files of a data set number and name it.
#pragma once

#include <cstdint>
#include <string>

namespace espalier {

inline constexpr std::int64_t max_box_classes = 100'000;

struct Category {
    /// Unique among a data set's.
    std::int64_t id = 0;
    /// Empty if the data gives none.
    std::string name;
    /// It only heads the others, as the first category of Roboflow's COCO files does.
    bool heading = false;

    bool operator==(const Category&) const = default;
};

}  // namespace espalier
