// Reads one split of pictures with boxes, in YOLO's format or in COCO's.
#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/files.h"
#include "data/annotations/box_classes.h"
#include "data/folders/coco_files.h"
#include "data/folders/yolo_files.h"
#include "data/samples/samples.h"
#include "data/samples/split_rows.h"

namespace espalier {
namespace {

void refuse_training_on_boxes(const DataSettings& settings, const DataRequest& request) {
    if (request.wanted != Wanted::labels && request.wanted != Wanted::values) return;
    throw InputError(
        "{}: its labels are boxes, which score a model and cannot train it\n"
        "  give each stage loss: match",
        settings.path.string());
}

template <class Item>
std::vector<Item> items_at(const std::vector<Item>& items, const std::vector<std::int64_t>& rows) {
    std::vector<Item> chosen(rows.size());
    std::ranges::transform(rows, chosen.begin(), [&](std::int64_t row) { return items[row]; });
    return chosen;
}

/// Turns each label from a position in `categories` into the model's class.
void number_boxes(Samples& samples, const std::vector<Category>& categories,
                  const std::string& source, const DataSettings& settings,
                  const ModelClasses& model) {
    std::vector<bool> used(categories.size());
    for (const ObjectBoxes& boxes : samples.boxes) {
        for (const ObjectBox& box : boxes) used[box.label] = true;
    }
    const BoxClasses classes =
        at_place(source, [&] { return box_classes(categories, used, settings, model); });
    if (classes.warning)
        samples.warnings.push_back(fmt::format("{}: {}", source, *classes.warning));
    for (ObjectBoxes& boxes : samples.boxes) {
        for (ObjectBox& box : boxes) box.label = classes.labels[box.label];
        std::erase_if(boxes, [](const ObjectBox& box) { return box.label == ignored_label; });
    }
    for (std::size_t i = 0; i < categories.size(); ++i) {
        if (classes.labels[i] != ignored_label && !categories[i].name.empty())
            samples.class_names.emplace(classes.labels[i], categories[i].name);
    }
    samples.target_kind = TargetKind::boxes;
}

/// Turns each label from an id into its position among the categories, which are returned. Data
/// that names no classes has those that its labels use.
std::vector<Category> index_yolo_labels(std::vector<ObjectBoxes>& labelled,
                                        const std::vector<std::filesystem::path>& files,
                                        const std::vector<Category>& named) {
    std::map<std::int64_t, Category> by_id;
    for (const Category& category : named) by_id[category.id] = category;
    for (std::size_t i = 0; i < labelled.size(); ++i) {
        for (const ObjectBox& box : labelled[i]) {
            if (!by_id.try_emplace(box.label, Category{box.label}).second || named.empty())
                continue;
            throw InputError(
                "{}: has a box of class {}, which is not among the {} that the data names\n"
                "  count the classes from 0, or add its name",
                files[i].string(), box.label, named.size());
        }
    }
    std::vector<Category> categories;
    categories.reserve(by_id.size());
    for (auto& entry : by_id) categories.push_back(std::move(entry.second));
    for (ObjectBoxes& boxes : labelled) {
        for (ObjectBox& box : boxes) {
            const auto category =
                std::ranges::lower_bound(categories, box.label, {}, &Category::id);
            box.label = static_cast<std::int32_t>(category - categories.begin());
        }
    }
    return categories;
}

/// Whether the picture is a resized copy of what was annotated. Throws InputError if it is neither
/// that nor the same.
bool is_resized(const CocoPicture& listed, double width, double height, const std::string& picture,
                const std::string& source) {
    if (listed.width == 0 || listed.height == 0) return false;
    if (listed.width == width && listed.height == height) return false;
    const bool turned = listed.width == height && listed.height == width;
    // Each side may have been rounded by a pixel.
    const double skew = std::abs(listed.width * height - listed.height * width);
    if (!turned && skew <= std::max(listed.width + listed.height, width + height)) return true;
    throw InputError("{}: is {} wide and {} high, and {} says {} and {}\n  {}", picture, width,
                     height, source, listed.width, listed.height,
                     turned
                         ? "if the boxes were drawn with its EXIF orientation ignored, remove "
                           "that from the picture; if not, correct the width and height"
                         : "use the picture that was annotated, or correct the width and height");
}

/// Converters from other formats sometimes leave each bbox as it was.
class BboxSurvey {
public:
    void add(const Rectangle& pixels, double width, double height) {
        constexpr double slack = 1.05;
        ++count_;
        const double across = pixels.right - pixels.left;
        const double down = pixels.bottom - pixels.top;
        like_fractions_ += std::max({pixels.left, pixels.top, across, down}) < 1 ? 1 : 0;
        like_corners_ += across >= pixels.left && down >= pixels.top ? 1 : 0;
        outside_ += pixels.right > slack * width || pixels.bottom > slack * height ? 1 : 0;
    }

    void check(const std::string& source) const {
        constexpr std::int64_t fewest = 5;
        const bool fractions = like_fractions_ > count_ / 2;
        const bool corners = like_corners_ == count_ && outside_ > count_ / 5;
        if (count_ < fewest || (!fractions && !corners)) return;
        throw InputError(
            "{}: its boxes seem to be {}\n  give each bbox as [left, top, width, height] in pixels",
            source,
            fractions ? "fractions of the picture, since most are smaller than a pixel"
                      : "two corners each, since many reach out of their pictures");
    }

private:
    std::int64_t count_ = 0;
    std::int64_t like_fractions_ = 0;
    std::int64_t like_corners_ = 0;
    std::int64_t outside_ = 0;
};

}  // namespace

Samples load_yolo(const DataSettings& settings, const DataRequest& request) {
    refuse_training_on_boxes(settings, request);
    const YoloSplit split = find_yolo_split(settings, request.split);
    const auto rows = split_rows(std::ssize(split.pictures), split.own, settings, request);
    Samples samples = picture_samples(split.source, items_at(split.pictures, rows), request);
    samples.warnings = split.warnings;
    if (request.wanted == Wanted::nothing) return samples;

    const YoloLabelFiles labels = find_yolo_labels(split);
    if (!labels.unpaired.empty()) {
        samples.warnings.push_back(fmt::format(
            "{}: has no picture, so it is not used; that goes for {} of the label files\n"
            "  add their pictures, or remove them",
            labels.unpaired[0].string(), labels.unpaired.size()));
    }
    const std::vector<std::filesystem::path> files = items_at(labels.files, rows);
    samples.boxes.resize(files.size());
    for (std::size_t i = 0; i < files.size(); ++i) {
        if (files[i].empty()) continue;
        samples.boxes[i] = parse_yolo_labels(read_file(files[i], max_yolo_label_bytes),
                                             split.keypoint_values, files[i].string());
    }
    const std::vector<Category> categories = index_yolo_labels(
        samples.boxes, files, split.categories.empty() ? labels.categories : split.categories);
    number_boxes(samples, categories, split.source.string(), settings, request.classes);
    return samples;
}

Samples load_coco(const DataSettings& settings, const DataRequest& request) {
    refuse_training_on_boxes(settings, request);
    const BoxSplit split = find_coco_split(settings, request.split);
    const std::string source = split.parts[0].string();
    const std::string text = read_file(source, max_coco_bytes);
    const CocoFile file = at_place(source, [&] { return parse_coco(text); });
    std::vector<CocoPicture> pictures = items_at(
        file.pictures, split_rows(std::ssize(file.pictures), split.own, settings, request));
    Samples samples = picture_samples(source, find_coco_pictures(source, pictures), request);
    if (request.wanted == Wanted::nothing) return samples;

    const Column& column = *samples.inputs[0];
    std::vector<std::string> resized;
    BboxSurvey survey;
    samples.boxes.reserve(pictures.size());
    for (std::int64_t i = 0; i < column.size(); ++i) {
        CocoPicture& picture = pictures[i];
        auto height = static_cast<double>(column.shape(i)[1]);
        auto width = static_cast<double>(column.shape(i)[2]);
        if (is_resized(picture, width, height, column.place(i), source)) {
            resized.push_back(column.place(i));
            width = picture.width;
            height = picture.height;
        }
        for (ObjectBox& box : picture.boxes) {
            const Rectangle place = box.place;
            survey.add(place, width, height);
            box.place = {place.left / width, place.top / height, place.right / width,
                         place.bottom / height};
        }
        samples.boxes.push_back(std::move(picture.boxes));
    }
    survey.check(source);
    if (!resized.empty()) {
        samples.warnings.push_back(fmt::format(
            "{}: is not the size that {} gives, so its boxes are scaled with it; that goes for {} "
            "of the pictures\n  if the boxes fit the picture as it is, correct the width and "
            "height",
            resized[0], source, resized.size()));
    }
    number_boxes(samples, file.categories, source, settings, request.classes);
    return samples;
}

}  // namespace espalier
