// A file of annotations in COCO's format for object detection.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "data/annotations/category.h"
#include "data/boxes.h"

namespace espalier {

/// COCO's own largest file has 470 MB.
inline constexpr std::uint64_t max_coco_bytes = 1'000'000'000;

struct CocoPicture {
    std::string file_name;
    /// 0 if the file does not say.
    double width = 0;
    double height = 0;
    /// In pixels. A label is a position in `CocoFile::categories`.
    ObjectBoxes boxes;
};

/// Both in the order of their ids, which is how pycocotools goes through them.
struct CocoFile {
    std::vector<CocoPicture> pictures;
    /// If some ids are not numbers, each has its position as its id.
    std::vector<Category> categories;
};

/// Masks and keypoints are passed over, and take no memory. Throws InputError.
CocoFile parse_coco(std::string_view text);

}  // namespace espalier
