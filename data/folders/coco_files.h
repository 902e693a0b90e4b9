// Finds the annotations of one split of a data set in COCO's format, and their pictures.
#pragma once

#include "data/annotations/coco_json.h"
#include "data/folders/box_splits.h"

namespace espalier {

/// Its one part is the JSON file. Throws InputError.
BoxSplit find_coco_split(const DataSettings& settings, Split split);

/// The path of each of `pictures`, which `annotations` lists. Throws InputError if one is missing.
std::vector<std::string> find_coco_pictures(const std::filesystem::path& annotations,
                                            const std::vector<CocoPicture>& pictures);

}  // namespace espalier
