#include "data/annotations/coco_json.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <tuple>
#include <variant>

#include "base/error.h"
#include "data/class_names.h"

namespace espalier {
namespace {

using CocoJson = nlohmann::json;

constexpr int max_coco_depth = 64;
/// Of one picture, annotation or category, among the fields that are read.
constexpr int max_entry_values = 1000;
/// Doubles hold whole numbers exactly up to here.
constexpr double max_coco_number = 9e15;

constexpr std::array<std::string_view, 10> fields_read{
    "id",          "file_name", "width",   "height", "image_id",
    "category_id", "bbox",      "iscrowd", "name",   "supercategory"};

/// 7, 7.0 and "7" are one id.
using CocoId = std::variant<std::int64_t, std::string>;

std::string id_text(const CocoId& id) {
    if (const auto* number = std::get_if<std::int64_t>(&id)) return std::to_string(*number);
    return fmt::format("'{}'", recordable_name(std::get<std::string>(id).substr(0, 80)));
}

/// Converters from XML and CSV leave numbers in quotes.
std::optional<double> number_in(const CocoJson& value) {
    double number = std::nan("");
    if (value.is_number()) number = value.get<double>();
    if (value.is_boolean()) number = value.get<bool>() ? 1 : 0;
    if (const auto* text = value.get_ptr<const std::string*>()) {
        const char* end = text->data() + text->size();
        if (std::from_chars(text->data(), end, number).ptr != end) return std::nullopt;
    }
    return std::abs(number) <= max_coco_number ? std::optional(number) : std::nullopt;
}

const CocoJson& field_of(const CocoJson& entry, const char* key) {
    static const CocoJson absent;
    const auto found = entry.find(key);
    return found == entry.end() ? absent : *found;
}

CocoId id_of(const CocoJson& entry, const char* key) {
    const CocoJson& value = field_of(entry, key);
    if (value.is_number_integer()) return value.get<std::int64_t>();
    if (const auto* text = value.get_ptr<const std::string*>()) {
        const auto number = number_named(*text);
        return number ? CocoId(*number) : CocoId(*text);
    }
    const auto number = number_in(value);
    if (number && *number == std::floor(*number)) return static_cast<std::int64_t>(*number);
    throw InputError("has no {}\n  give it one, as a whole number or as text", key);
}

double optional_number(const CocoJson& entry, const char* key) {
    const CocoJson& value = field_of(entry, key);
    if (value.is_null()) return 0;
    if (const auto number = number_in(value); number && *number >= 0) return *number;
    throw InputError("its {} is not a number of 0 or more\n  correct it, or remove it", key);
}

std::string optional_text(const CocoJson& entry, const char* key) {
    const CocoJson& value = field_of(entry, key);
    return value.is_string() ? value.get<std::string>() : value.is_number() ? value.dump() : "";
}

Rectangle bbox_of(const CocoJson& annotation) {
    const CocoJson& bbox = field_of(annotation, "bbox");
    std::array<double, 4> values{};
    bool sound = bbox.is_array() && bbox.size() == values.size();
    for (std::size_t i = 0; sound && i < values.size(); ++i) {
        const auto number = number_in(bbox[i]);
        values[i] = number.value_or(0);
        sound = number && (i < 2 || *number >= 0);
    }
    if (sound) return {values[0], values[1], values[0] + values[2], values[1] + values[3]};
    throw InputError(
        "has no bbox of four numbers, with a width and height of 0 or more\n"
        "  give [left, top, width, height] in pixels, as files named instances_*.json do");
}

/// Takes each entry of the three lists as the parser ends it, so that the tree stays empty.
class CocoReader {
public:
    /// Whether the parser is to keep what it has just read.
    bool on_event(int depth, CocoJson::parse_event_t event, const CocoJson& parsed) {
        using Event = CocoJson::parse_event_t;
        if (depth > max_coco_depth)
            throw InputError("is nested over the limit of {} levels", max_coco_depth);
        if (depth == 0) {
            if (event == Event::array_start) throw not_annotations();
            return true;
        }
        if (depth == 1 && event == Event::key) {
            list_ = parsed.get<std::string>();
            position_ = 0;
            in_list_ = list_ == "images" || list_ == "annotations" || list_ == "categories";
        }
        if (!in_list_) return false;
        if (depth == 1) {
            if (event == Event::object_start) throw not_annotations();
            return true;
        }
        if (depth == 2) {
            values_ = 0;
            if (event == Event::object_start) return true;
            if (event != Event::object_end) throw not_annotations();
            at_place(fmt::format("{}[{}]", list_, position_++), [&] { take(parsed); });
            return false;
        }
        if (depth == 3 && event == Event::key)
            in_field_ = std::ranges::count(fields_read, parsed.get<std::string>()) > 0;
        if (in_field_ && ++values_ > max_entry_values) {
            throw InputError("{}[{}]: has over {} values, masks and keypoints apart", list_,
                             position_, max_entry_values);
        }
        return in_field_;
    }

    CocoFile finish() {
        if (pictures_.empty()) throw not_annotations();
        CocoFile file{{}, ordered_categories()};
        for (std::size_t i = 0; i < annotations_.size(); ++i) {
            Annotation& annotation = annotations_[i];
            const auto unlisted = [&](std::string_view key, const CocoId& id,
                                      std::string_view list) {
                return InputError(
                    "annotations[{}]: has the {} {}, which is not among the {}\n"
                    "  add it there, or remove the annotation",
                    i, key, id_text(id), list);
            };
            const auto picture = pictures_.find(annotation.picture);
            if (picture == pictures_.end())
                throw unlisted("image_id", annotation.picture, "images");
            const auto kind = kinds_.find(annotation.category);
            if (kind == kinds_.end())
                throw unlisted("category_id", annotation.category, "categories");
            annotation.box.label = kind->second.position;
            file.categories[annotation.box.label].heading = false;
            picture->second.boxes.push_back(annotation.box);
        }
        file.pictures.reserve(pictures_.size());
        for (auto& entry : pictures_) file.pictures.push_back(std::move(entry.second));
        return file;
    }

private:
    struct Annotation {
        CocoId picture;
        CocoId category;
        ObjectBox box;
    };
    struct Kind {
        std::string name;
        std::string parent;
        std::int32_t position = 0;
    };

    static InputError not_annotations() {
        return InputError(
            "is not a file of COCO's annotations\n"
            "  it needs lists named images, annotations and categories, and at least one image");
    }

    void take(const CocoJson& entry) {
        if (list_ == "annotations") {
            annotations_.push_back(
                {id_of(entry, "image_id"),
                 id_of(entry, "category_id"),
                 {bbox_of(entry), 0, 1, optional_number(entry, "iscrowd") != 0}});
            return;
        }
        const CocoId id = id_of(entry, "id");
        bool added = false;
        if (list_ == "images") {
            CocoPicture picture{optional_text(entry, "file_name"), optional_number(entry, "width"),
                                optional_number(entry, "height")};
            if (picture.file_name.empty())
                throw InputError("has no file_name\n  give it the name of its picture");
            added = pictures_.emplace(id, std::move(picture)).second;
        } else {
            if (std::ssize(kinds_) == max_box_classes)
                throw InputError("is past the limit of {} categories", max_box_classes);
            Kind kind{optional_text(entry, "name"), optional_text(entry, "supercategory")};
            added = kinds_.emplace(id, std::move(kind)).second;
        }
        if (!added)
            throw InputError("has the id {}, as an earlier one does\n  change one", id_text(id));
    }

    std::vector<Category> ordered_categories() {
        // Text sorts after numbers.
        const bool numbered = kinds_.empty() || kinds_.rbegin()->first.index() == 0;
        std::vector<Category> categories;
        categories.reserve(kinds_.size());
        for (auto& [id, kind] : kinds_) {
            kind.position = static_cast<std::int32_t>(categories.size());
            categories.push_back(
                {numbered ? std::get<std::int64_t>(id) : kind.position, kind.name});
        }
        if (kinds_.size() > 1 && !categories[0].name.empty()) {
            categories[0].heading = std::all_of(
                std::next(kinds_.begin()), kinds_.end(),
                [&](const auto& other) { return other.second.parent == categories[0].name; });
        }
        return categories;
    }

    std::string list_;
    bool in_list_ = false;
    bool in_field_ = false;
    std::size_t position_ = 0;
    int values_ = 0;
    std::map<CocoId, CocoPicture> pictures_;
    std::map<CocoId, Kind> kinds_;
    std::vector<Annotation> annotations_;
};

}  // namespace

CocoFile parse_coco(std::string_view text) {
    CocoReader reader;
    try {
        std::ignore = CocoJson::parse(text, [&](int depth, auto event, const CocoJson& parsed) {
            return reader.on_event(depth, event, parsed);
        });
    } catch (const CocoJson::exception& error) {
        const std::string_view cause = error.what();
        throw InputError(
            "is not valid JSON: {}\n  correct it there; JSON is UTF-8, and has no NaN, comments or "
            "commas before a closing bracket",
            recordable_name(cause.substr(cause.find(' ') + 1, 200)));
    }
    return reader.finish();
}

}  // namespace espalier
