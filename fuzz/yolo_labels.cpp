// A YOLO label file, with and without keypoints.
#include "data/annotations/yolo_text.h"
#include "fuzz/target.h"

void espalier::fuzz(std::string_view bytes) {
    for (const ObjectBox& box : parse_yolo_labels(bytes, bytes.size() % 2 * 6, "a.txt")) {
        require(box.label >= 0 && box.label < max_box_classes);
        require(box.place.left <= box.place.right && box.place.top <= box.place.bottom);
        require(box.place.area() < 2);
    }
}
