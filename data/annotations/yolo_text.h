// The text files of a data set in YOLO's format: data.yaml, lists of lines, and labels.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "data/annotations/category.h"
#include "data/boxes.h"

namespace espalier {

inline constexpr std::uint64_t max_yolo_yaml_bytes = 1'000'000;
inline constexpr std::uint64_t max_yolo_label_bytes = 10'000'000;
inline constexpr std::uint64_t max_yolo_list_bytes = 200'000'000;

/// What a data.yaml says. Paths are as it writes them.
struct YoloDescription {
    std::string path;
    /// Each a folder of pictures, or a file that lists some.
    std::vector<std::string> train;
    std::vector<std::string> val;
    std::vector<std::string> test;
    /// In the order of their ids.
    std::vector<Category> categories;
    /// How many numbers follow a box, by `kpt_shape`.
    std::size_t keypoint_values = 0;

    bool has_splits() const { return !train.empty() || !val.empty() || !test.empty(); }
};

/// `file` is for messages. Throws InputError.
YoloDescription parse_yolo_description(std::string_view text, std::string_view file);

/// Each line, without the blanks round it, and none after the last that holds something.
/// Throws InputError if `text` is not UTF-8 or the like.
std::vector<std::string> trimmed_lines(std::string_view text, std::string_view file);

/// Places are fractions of the picture, and labels are as stored. A polygon gives the box round
/// it, and a repeated box counts once. Throws InputError.
ObjectBoxes parse_yolo_labels(std::string_view text, std::size_t keypoint_values,
                              std::string_view file);

}  // namespace espalier
