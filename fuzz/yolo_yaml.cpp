// A YOLO data set's data.yaml.
#include <algorithm>

#include "data/annotations/yolo_text.h"
#include "fuzz/target.h"

void espalier::fuzz(std::string_view bytes) {
    const YoloDescription description = parse_yolo_description(bytes, "data.yaml");
    require(std::ranges::is_sorted(description.categories, {}, &Category::id));
    require(std::ranges::count(description.val, "") == 0);
}
