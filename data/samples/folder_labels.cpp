// A folder is, by preference: what `data.classes` says; the class that the model names so; its own
// number; or, where nothing is named and there is one for each class, its place among the others.
#include "data/samples/folder_labels.h"

#include <algorithm>

#include "base/names.h"
#include "data/folders/picture_files.h"
#include "data/folders/split_names.h"
#include "data/samples/samples.h"

namespace espalier {
namespace {

namespace fs = std::filesystem;

using FolderLabels = std::vector<std::optional<std::int64_t>>;

bool is_labelled(const std::optional<std::int64_t>& label) {
    return label.has_value();
}

bool are_numbered(const ClassFolders& folders) {
    return std::ranges::all_of(folders.names, is_labelled, number_named);
}

bool numbers_fit(const ClassFolders& folders, const DataSettings& settings,
                 const ModelClasses& model) {
    return std::ranges::all_of(folders.names, [&](const std::string& name) {
        const auto number = number_named(name);
        return number && (model.has(*number) || number == settings.ignore_label);
    });
}

/// Splits under unknown names look like classes, but hold the same folders and no pictures.
void refuse_splits_as_classes(const ClassLayout& layout) {
    if (layout.has_splits) return;
    const ClassFolders& folders = layout.first;
    constexpr std::string_view remedy =
        "name the splits train/ and test/, or set data.path to one; if they are classes, set "
        "data.classes: sorted";
    std::map<std::string, std::size_t> first_holder;
    bool some_hold_several = false;
    for (std::size_t i = 0; i < folders.paths.size(); ++i) {
        const Listing listing = list_folder(folders.paths[i]);
        if (listing.folders.empty() || !pictures_in(listing).empty()) continue;
        some_hold_several |= listing.folders.size() > 1;
        if (split_name(folders.names[i]) && listing.folders.size() > 1) {
            throw InputError(
                "{}: is named like a split and holds only folders, and what lies beside it is not "
                "named like one\n  {}",
                folders.paths[i].string(), remedy);
        }
        for (const fs::path& inner : listing.folders) {
            const std::string name = lower_case(inner.filename().string());
            const auto [holder, added] = first_holder.emplace(name, i);
            if (added || holder->second == i || !some_hold_several) continue;
            throw InputError(
                "{}: {}/ and {}/ both hold a folder named {} and no pictures, so they look like "
                "splits and not like classes\n  {}",
                folders.root.string(), folders.names[holder->second], folders.names[i],
                inner.filename().string(), remedy);
        }
    }
}

/// In the order of their bytes, as torchvision and Keras number them.
std::vector<std::string> in_order(const ClassFolders& folders, const ModelClasses& model) {
    if (folders.names.size() == 1) {
        throw InputError(
            "{}: has only one class, {}\n"
            "  set data.path to the folder that holds a folder for each class",
            folders.root.string(), folders.names[0]);
    }
    // An empty folder shifts the numbers after it, which is right only if it stands for a class.
    for (const fs::path& path : folders.paths) {
        const bool stands_in = !model.untrained && std::ssize(folders.paths) == model.count;
        if (!stands_in && !holds_pictures(path) && PictureFinder().list(path).empty())
            throw no_pictures(path);
    }
    std::vector<std::string> names = folders.names;
    std::ranges::sort(names);
    return names;
}

std::vector<std::int64_t> places_in_order(const ClassLayout& layout, const ClassFolders& folders,
                                          const ModelClasses& model) {
    const auto places = match_names(folders.names, in_order(layout.first, model));
    std::vector<std::int64_t> labels;
    for (const auto& place : places) {
        if (!place) {
            throw InputError("{}: is not a class of {}\n  give both splits the same folder names",
                             folders.paths[labels.size()].string(), layout.first.root.string());
        }
        labels.push_back(static_cast<std::int64_t>(*place));
    }
    return labels;
}

/// What the config or the model names, and no guess.
FolderLabels named_labels(const ClassFolders& folders, const DataSettings& settings,
                          const ModelClasses& model) {
    std::vector<std::string> keys;
    keys.reserve(settings.named_classes.size());
    for (const auto& entry : settings.named_classes) keys.push_back(entry.first);
    const auto given = match_names(folders.names, keys);
    const auto recorded = match_names(folders.names, model.names);
    FolderLabels labels(folders.names.size());
    for (std::size_t i = 0; i < labels.size(); ++i) {
        if (const auto place = recorded[i]) labels[i] = *place;
        if (const auto key = given[i]) labels[i] = settings.named_classes.at(keys[*key]);
    }
    return labels;
}

/// A model whose classes are called 1 to 10 has its class 0 in the folder 1/.
bool has_numbers_as_names(const ModelClasses& model) {
    for (std::int64_t i = 0; i < std::ssize(model.names); ++i) {
        if (number_named(model.names[i]).value_or(i) != i) return true;
    }
    return false;
}

constexpr std::string_view as_new_classes =
    "to train it on these as new classes, set data.classes: sorted";
constexpr std::string_view without_labels = "to go without labels, set data.format: images";

InputError unknown_folders(const ClassFolders& folders, const FolderLabels& labels,
                           const ModelClasses& model) {
    std::vector<std::string> unknown;
    for (std::size_t i = 0; i < labels.size(); ++i) {
        if (!labels[i]) unknown.push_back(folders.names[i]);
    }
    const fs::path first = folders.root / unknown[0];
    std::vector<std::string> numbers(unknown.size(), "N");
    std::vector<std::string> free;
    for (std::int64_t i = 0; i < std::ssize(model.names); ++i) {
        if (model.names[i].empty() || std::ranges::count(labels, i) > 0) continue;
        free.push_back(fmt::format("{} ({})", model.names[i], i));
        if (unknown.size() == 1) numbers[0] = free.size() == 1 ? std::to_string(i) : "N";
    }
    const bool none_known = unknown.size() == labels.size();
    // Keys that are all numbers replace the model's names, so they must cover every folder.
    if (std::ranges::all_of(unknown, is_labelled, number_named)) {
        for (std::size_t i = 0; i < labels.size(); ++i) {
            if (!labels[i]) continue;
            unknown.push_back(folders.names[i]);
            numbers.push_back(std::to_string(labels[i].value_or(0)));
        }
    }
    if (model.names.empty()) {
        return InputError("{}: has no class in data.classes\n  add it, as in {}", first.string(),
                          classes_setting(unknown, numbers));
    }
    return InputError(
        "{}: the model has {} class of this name\n  {}\n"
        "  rename the folder, or give its class's number: {}\n  {}",
        first.string(), std::ranges::count(model.names, unknown[0]) > 1 ? "more than one" : "no",
        free.empty() ? "each of its classes has a folder already"
                     : "its classes with no folder are " + some_names(free),
        classes_setting(unknown, numbers),
        none_known && std::ssize(labels) == model.count
            ? "if the folders, sorted by name, are in the model's order, set data.classes: sorted"
            : as_new_classes);
}

InputError numbers_past_classes(const ClassFolders& folders, std::int64_t classes) {
    const auto past = std::ranges::find_if(
        folders.names, [&](const std::string& name) { return number_named(name) >= classes; });
    std::vector<std::string> numbers(folders.names.size(), "N");
    for (std::size_t i = 0; i < numbers.size() && std::ssize(numbers) == classes; ++i)
        numbers[i] = std::to_string(i);
    return InputError(
        "{}: a numbered folder keeps its number, and the model's {} classes are 0 to {}\n"
        "  give each folder's class, as in {}\n"
        "  for torchvision's order, in which 10 comes before 2, set data.classes: sorted",
        folders.paths[past - folders.names.begin()].string(), classes, classes - 1,
        classes_setting(folders.names, numbers));
}

/// Numbers in `data.classes` stand for places in the order, so it must have one for each folder.
void check_one_folder_a_class(const ClassFolders& folders, const DataSettings& settings,
                              const ModelClasses& model) {
    const std::int64_t count = std::ssize(folders.names);
    const bool mapped = !settings.classes.empty();
    const std::int64_t expected =
        mapped ? std::ssize(settings.classes) : model.count.value_or(count);
    const bool one_ignored = count == expected + 1 && settings.ignore_label.value_or(count) < count;
    if (count == expected || one_ignored || (model.untrained && count < expected)) return;
    if (model.untrained) {
        throw InputError(
            "{0}: has {1} class folders, and the model has {2} classes\n  give the model {1} "
            "outputs",
            folders.root.string(), count, expected);
    }
    throw InputError(
        "{}: has {} class folders, and {} has {} classes and no names for them, so their numbers "
        "are not known\n  name each folder by its class's number, or give those: {}\n  {}; {}",
        folders.root.string(), count, mapped ? "data.classes" : "the model", expected,
        classes_setting(folders.names, std::vector<std::string>(count, "N")), as_new_classes,
        without_labels);
}

std::vector<std::int64_t> own_numbers(const ClassFolders& folders) {
    std::vector<std::int64_t> labels;
    labels.reserve(folders.names.size());
    for (const std::string& name : folders.names) labels.push_back(number_named(name).value_or(0));
    return labels;
}

/// The names of folders that the model is to learn afresh.
std::vector<std::string> own_names(const ClassLayout& layout, const DataSettings& settings,
                                   const ModelClasses& model) {
    if (!settings.sorted_classes) refuse_splits_as_classes(layout);
    const ClassFolders& folders = layout.first;
    const ModelClasses fresh{model.count, {}, true};
    std::vector<std::string> names;
    if (!settings.sorted_classes && numbers_fit(folders, settings, model)) {
        while (std::ssize(names) < model.count) names.push_back(std::to_string(names.size()));
        return names;
    }
    names = in_order(folders, fresh);
    check_one_folder_a_class(folders, settings, fresh);
    return names;
}

}  // namespace

std::vector<std::int64_t> folder_labels(const ClassLayout& layout, Split split,
                                        const DataSettings& settings, const ModelClasses& model) {
    const ClassFolders& folders = layout.of(split);
    const bool mapped = !settings.classes.empty();
    FolderLabels labels =
        mapped ? FolderLabels(folders.names.size()) : named_labels(folders, settings, model);
    const bool some_named = std::ranges::any_of(labels, is_labelled);
    if (settings.sorted_classes && !some_named) return places_in_order(layout, folders, model);
    if (!std::ranges::all_of(labels, is_labelled) && !mapped) refuse_splits_as_classes(layout);

    const bool numbered = are_numbered(layout.first) && are_numbered(folders);
    if (numbered && mapped) return own_numbers(folders);
    if (numbered && !has_numbers_as_names(model) && settings.named_classes.empty()) {
        if (numbers_fit(folders, settings, model)) return own_numbers(folders);
        throw numbers_past_classes(folders, model.count.value_or(0));
    }
    if (mapped || (model.names.empty() && settings.named_classes.empty())) {
        std::vector<std::int64_t> places = places_in_order(layout, folders, model);
        check_one_folder_a_class(layout.first, settings, model);
        return places;
    }
    std::vector<std::int64_t> known;
    for (std::size_t i = 0; i < labels.size(); ++i) {
        const auto number = number_named(folders.names[i]);
        if (!labels[i] && !has_numbers_as_names(model)) labels[i] = number;
        if (const auto label = labels[i]) known.push_back(*label);
    }
    if (known.size() < labels.size()) throw unknown_folders(folders, labels, model);
    return known;
}

std::vector<std::string> folder_names_to_learn(const DataSettings& settings,
                                               const ModelClasses& model) {
    if (!settings.classes.empty()) return {};
    if (!settings.named_classes.empty()) return renamed_classes(model, settings.named_classes);
    const ClassLayout layout = find_class_folders(settings.path, Split::test);
    const ClassFolders& folders = layout.first;
    if (model.untrained || settings.sorted_classes) return own_names(layout, settings, model);
    if (are_numbered(folders)) return {};
    if (model.names.empty()) {
        folder_labels(layout, Split::train, settings, model);
        return in_order(folders, model);
    }
    // Folders of which the model knows none are another task for it, and not a slip.
    if (std::ranges::any_of(named_labels(folders, settings, model), is_labelled)) return {};
    return own_names(layout, settings, model);
}

}  // namespace espalier
