// A file of COCO's annotations, and the classes that its categories get.
#include "data/annotations/box_classes.h"
#include "data/annotations/coco_json.h"
#include "fuzz/target.h"

void espalier::fuzz(std::string_view bytes) {
    const CocoFile file = parse_coco(bytes);
    std::vector<bool> used(file.categories.size());
    for (const CocoPicture& picture : file.pictures) {
        for (const ObjectBox& box : picture.boxes) {
            require(box.place.left <= box.place.right && box.place.top <= box.place.bottom);
            used.at(box.label) = true;
        }
    }
    const std::vector<ModelClasses> models{{}, {80}, {91}, {2, {"cat", "dog"}}};
    const BoxClasses classes = box_classes(file.categories, used, {DataFormat::coco},
                                           models[bytes.size() % models.size()]);
    for (std::size_t i = 0; i < used.size(); ++i) require(!used[i] || classes.labels[i] >= 0);
}
