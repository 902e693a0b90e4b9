// Finds the pictures of one split of a data set in YOLO's format, and their label files.
#pragma once

#include "data/annotations/yolo_text.h"
#include "data/folders/box_splits.h"

namespace espalier {

struct YoloSplit {
    /// The data.yaml, or else the folder.
    std::filesystem::path source;
    /// At least one, in natural order.
    std::vector<std::string> pictures;
    bool own = false;
    /// From data.yaml, where there is one.
    std::vector<Category> categories;
    std::size_t keypoint_values = 0;
    /// Of pictures that lie beside the splits.
    std::vector<std::string> warnings;
};

/// Throws InputError.
YoloSplit find_yolo_split(const DataSettings& settings, Split split);

struct YoloLabelFiles {
    /// One for each picture; empty where it has none.
    std::vector<std::filesystem::path> files;
    /// Label files in the same folders that have no picture.
    std::vector<std::filesystem::path> unpaired;
    /// From a classes.txt or the like.
    std::vector<Category> categories;
};

/// Throws InputError if no picture has one.
YoloLabelFiles find_yolo_labels(const YoloSplit& split);

}  // namespace espalier
