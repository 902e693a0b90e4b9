#include "data/annotations/box_classes.h"

#include <algorithm>
#include <limits>

#include "base/error.h"

namespace espalier {
namespace {

/// In the order in which detectors trained on COCO number them.
constexpr std::string_view coco_names =
    "person\nbicycle\ncar\nmotorcycle\nairplane\nbus\ntrain\ntruck\nboat\ntraffic light\n"
    "fire hydrant\nstop sign\nparking meter\nbench\nbird\ncat\ndog\nhorse\nsheep\ncow\nelephant\n"
    "bear\nzebra\ngiraffe\nbackpack\numbrella\nhandbag\ntie\nsuitcase\nfrisbee\nskis\nsnowboard\n"
    "sports ball\nkite\nbaseball bat\nbaseball glove\nskateboard\nsurfboard\ntennis racket\n"
    "bottle\nwine glass\ncup\nfork\nknife\nspoon\nbowl\nbanana\napple\nsandwich\norange\n"
    "broccoli\ncarrot\nhot dog\npizza\ndonut\ncake\nchair\ncouch\npotted plant\nbed\n"
    "dining table\ntoilet\ntv\nlaptop\nmouse\nremote\nkeyboard\ncell phone\nmicrowave\noven\n"
    "toaster\nsink\nrefrigerator\nbook\nclock\nvase\nscissors\nteddy bear\nhair drier\ntoothbrush";
constexpr std::int64_t coco_classes = 80;
/// Its ids go from 1 to this, with gaps.
constexpr std::int64_t last_coco_id = 90;

/// A class for each category, where a rule gives one.
using Numbering = std::vector<std::optional<std::int64_t>>;

bool is_complete(const Numbering& numbering) {
    return std::ranges::count(numbering, std::optional<std::int64_t>()) == 0;
}

Numbering by_name(const std::vector<Category>& categories, const std::vector<std::string>& known) {
    std::vector<std::string> names(categories.size());
    std::ranges::transform(categories, names.begin(), &Category::name);
    const auto places = match_names(names, known);
    Numbering numbering(places.begin(), places.end());
    for (std::size_t i = 0; i < names.size(); ++i) {
        if (names[i].empty()) numbering[i].reset();
    }
    return numbering;
}

Numbering by_id(const std::vector<Category>& categories, std::int64_t first) {
    Numbering numbering(categories.size());
    for (std::size_t i = 0; i < categories.size(); ++i) {
        if (categories[i].id >= first) numbering[i] = categories[i].id - first;
    }
    return numbering;
}

Numbering by_position(std::size_t count) {
    Numbering numbering(count);
    for (std::size_t i = 0; i < count; ++i) numbering[i] = static_cast<std::int64_t>(i);
    return numbering;
}

Numbering by_setting(const std::vector<Category>& categories, const DataSettings& settings) {
    std::vector<std::string> keys;
    keys.reserve(settings.named_classes.size());
    for (const auto& entry : settings.named_classes) keys.push_back(entry.first);
    Numbering numbering = by_name(categories, keys);
    for (std::size_t i = 0; i < categories.size(); ++i) {
        const std::int64_t id = categories[i].id;
        if (const auto place = numbering[i]) {
            numbering[i] = settings.named_classes.at(keys[*place]);
        } else if (settings.named_classes.contains(std::to_string(id))) {
            numbering[i] = settings.named_classes.at(std::to_string(id));
        } else if (settings.classes.contains(id)) {
            numbering[i] = settings.classes.at(id);
        }
    }
    return numbering;
}

/// Ultralytics calls the classes 0, 1... or class0, class1... if it knows no better.
bool has_real_names(const ModelClasses& model) {
    for (std::size_t i = 0; i < model.names.size(); ++i) {
        const std::string& name = model.names[i];
        if (!name.empty() && name != std::to_string(i) && name != fmt::format("class{}", i))
            return true;
    }
    return false;
}

struct Choice {
    Numbering numbering;
    std::optional<std::string> warning;
};

/// COCO's ids say nothing of a model's classes, and a file may list only some of its categories.
Choice coco_order(const std::vector<Category>& categories, const ModelClasses& model) {
    const std::int64_t listed = std::ssize(categories);
    const std::int64_t count = model.count.value_or(listed);
    if (listed >= count || listed == 0) return {by_position(categories.size())};
    if (Numbering standard = by_name(categories, split_class_names(coco_names));
        is_complete(standard)) {
        if (count == coco_classes) return {std::move(standard)};
        if (count == last_coco_id) return {by_id(categories, 1)};
        if (count == last_coco_id + 1) return {by_id(categories, 0)};
    }
    const std::int64_t first = categories[0].id;
    if ((first != 0 && first != 1) || categories.back().id != first + listed - 1)
        return {Numbering(categories.size())};
    return {by_position(categories.size()),
            fmt::format("its {} categories are taken to be the first of the model's {} classes\n"
                        "  if they are not, set data.classes",
                        listed, count)};
}

Choice by_default(const std::vector<Category>& categories, const DataSettings& settings,
                  const ModelClasses& model) {
    const bool yolo = settings.format == DataFormat::yolo;
    const Numbering in_order = yolo ? by_id(categories, 0) : by_position(categories.size());
    if (settings.sorted_classes) return {in_order};
    const bool named = std::ranges::any_of(categories, [](const Category& category) {
        return !category.name.empty() && !number_named(category.name);
    });
    Numbering matched = by_name(categories, model.names);
    if (is_complete(matched)) return {std::move(matched)};
    if (!named || !has_real_names(model))
        return yolo ? Choice{in_order} : coco_order(categories, model);

    // The same list may be spelt otherwise: motorbike for motorcycle, or in another language.
    std::vector<std::string> strangers;
    bool same_list = categories.size() == model.names.size();
    for (std::size_t i = 0; i < categories.size(); ++i) {
        if (!matched[i]) strangers.push_back(recordable_name(categories[i].name));
        same_list = same_list && (!matched[i] || matched[i] == in_order[i]);
    }
    if (!same_list) return {std::move(matched)};
    return {in_order,
            fmt::format("the model has no class named {}, so the classes are taken in their order\n"
                        "  if that is wrong, set data.classes",
                        some_names(strangers))};
}

InputError no_class_for(const std::vector<std::string>& names, const ModelClasses& model) {
    std::vector<std::string> shown(names.size());
    std::ranges::transform(names, shown.begin(), recordable_name);
    return InputError(
        "has boxes of {}, and which of the model's classes they are is not known\n"
        "  the model has {}\n"
        "  set {}; to leave some out, give them the number in data.ignore_label",
        some_names(shown),
        has_real_names(model) ? some_names(model.names)
        : model.count         ? fmt::format("{} classes, and no names for them", *model.count)
                              : "no names for its classes",
        classes_setting(names, std::vector<std::string>(names.size(), "N")));
}

}  // namespace

BoxClasses box_classes(const std::vector<Category>& categories, const std::vector<bool>& used,
                       const DataSettings& settings, const ModelClasses& model) {
    // Some trainers give Roboflow's heading a class, and then the model has one for it.
    const bool headed =
        !categories.empty() && categories[0].heading && model.count != std::ssize(categories);
    const std::size_t first = headed ? 1 : 0;
    const std::vector<Category> real(categories.begin() + (headed ? 1 : 0), categories.end());

    const Numbering given = by_setting(real, settings);
    // Beside numbers that the user chose, a position could be another category's class.
    const auto is_chosen = [&](const auto& number) {
        return number && number != settings.ignore_label;
    };
    const Choice rest = std::ranges::any_of(given, is_chosen) ? Choice{by_name(real, model.names)}
                                                              : by_default(real, settings, model);
    BoxClasses classes{std::vector(categories.size(), ignored_label), rest.warning};
    std::vector<std::string> unknown;
    for (std::size_t i = 0; i < real.size(); ++i) {
        if (given[i].value_or(real[i].id) == settings.ignore_label) continue;
        const auto number = given[i] ? given[i] : rest.numbering[i];
        if (number && *number <= std::numeric_limits<std::int32_t>::max()) {
            classes.labels[first + i] = static_cast<std::int32_t>(*number);
        } else if (used[first + i]) {
            unknown.push_back(real[i].name.empty() ? std::to_string(real[i].id) : real[i].name);
        }
    }
    if (!unknown.empty()) throw no_class_for(unknown, model);
    return classes;
}

}  // namespace espalier
