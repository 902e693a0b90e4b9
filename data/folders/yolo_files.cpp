#include "data/folders/yolo_files.h"

#include <algorithm>
#include <set>

#include "base/files.h"
#include "data/folders/picture_files.h"
#include "data/folders/split_folders.h"

namespace espalier {
namespace {

namespace fs = std::filesystem;

/// labelImg and Label Studio write the first, and Darknet and Roboflow the others.
constexpr std::array<std::string_view, 4> name_lists{"classes.txt", "obj.names", "classes.names",
                                                     "_darknet.labels"};

YoloDescription read_description(const fs::path& file) {
    return parse_yolo_description(read_file(file, max_yolo_yaml_bytes), file.string());
}

/// Beside data.yaml there may be other YAML files, such as a run's config.
std::optional<fs::path> description_in(const fs::path& folder) {
    const Listing listing = list_folder(folder);
    for (const std::string_view name : {"data.yaml", "data.yml", "dataset.yaml"}) {
        if (auto usual = find_named(listing.files, name)) return usual;
    }
    std::optional<fs::path> found;
    for (const fs::path& file : listing.files) {
        const std::string extension = lower_case(file.extension().string());
        if (extension != ".yaml" && extension != ".yml") continue;
        if (!read_description(file).has_splits()) continue;
        if (found) {
            throw InputError("{}: has both {} and {}\n  set data.path to one of them",
                             folder.string(), found->filename().string(), file.filename().string());
        }
        found = file;
    }
    return found;
}

PartsByRole described_parts(const YoloDescription& description) {
    PartsByRole parts;
    for (const std::string& entry : description.train)
        parts[SplitRole::train].push_back(portable_path(entry));
    for (const std::string& entry : description.val)
        parts[SplitRole::validation].push_back(portable_path(entry));
    for (const std::string& entry : description.test)
        parts[SplitRole::test].push_back(portable_path(entry));
    return parts;
}

/// Where a description's paths may start. Its own `path` is often that of another machine.
std::vector<fs::path> bases_of(const YoloDescription& description, const fs::path& folder) {
    const fs::path root = (portable_path(description.path) / "").parent_path();
    if (root.empty() || root == ".") return {folder};
    return {folder / root, folder, folder / root.filename()};
}

/// The splits may be above images/ or inside it. Pictures beside them are added to `unused`.
PartsByRole folder_parts(const fs::path& root, std::vector<fs::path>& unused) {
    const auto images = find_named(list_folder(root).folders, "images");
    const Listing listing = list_folder(images.value_or(root));
    PartsByRole parts;
    for (const fs::path& folder : listing.folders) {
        if (!holds_pictures(folder)) continue;
        const auto name = split_name(folder.filename().string());
        (name ? parts[name->role] : unused)
            .push_back(find_named(list_folder(folder).folders, "images").value_or(folder));
    }
    for (const std::string& picture : pictures_in(listing)) unused.emplace_back(picture);
    if (!parts.empty()) return parts;
    unused.clear();
    return {{plain_role(root).value_or(SplitRole::train), {images.value_or(root)}}};
}

void add_listed(const fs::path& list, std::vector<fs::path> bases, std::vector<std::string>& into) {
    bases.insert(bases.begin(), list.parent_path());
    std::size_t number = 0;
    for (const std::string& line :
         trimmed_lines(read_file(list, max_yolo_list_bytes), list.string())) {
        ++number;
        if (line.empty() || line[0] == '#') continue;
        const auto picture = locate(portable_path(line), bases);
        if (!picture || !is_file(*picture)) {
            throw InputError(
                "{}:{}: there is no picture {}\n  give its path from {}, or remove the line",
                list.string(), number, recordable_name(line.substr(0, 200)), bases[0].string());
        }
        into.push_back(picture->string());
    }
}

/// The same path with labels for its last folder named images, as Ultralytics finds it.
fs::path label_folder_of(const fs::path& folder) {
    for (fs::path above = folder; above.has_relative_path(); above = above.parent_path()) {
        const std::string name = lower_case(above.filename().string());
        if (name != "images" && name != "jpegimages") continue;
        const fs::path below = folder.lexically_relative(above);
        for (const char* labels : {"labels", "Labels", "LABELS"}) {
            const fs::path root = above.parent_path() / labels;
            if (is_folder(root)) return below == "." ? root : root / below;
        }
        break;
    }
    return folder;
}

bool is_label_file(const fs::path& file) {
    return lower_case(file.extension().string()) == ".txt";
}

/// Looks in the folder of the labels, and in those above it as far as the data's own.
std::vector<Category> listed_categories(fs::path folder, const fs::path& source) {
    const fs::path root = is_folder(source) ? source : source.parent_path();
    std::vector<fs::path> folders{folder};
    while (folder.has_relative_path() && folder.native().size() > root.native().size()) {
        folder = folder.parent_path();
        if (folder.native().size() > root.native().size()) folders.push_back(folder);
    }
    folders.push_back(root);
    for (const fs::path& place : folders) {
        for (const std::string_view name : name_lists) {
            const fs::path file = place / name;
            if (!is_file(file)) continue;
            std::vector<Category> categories;
            for (std::string& line :
                 trimmed_lines(read_file(file, max_yolo_yaml_bytes), file.string()))
                categories.push_back({std::ssize(categories), std::move(line)});
            return categories;
        }
    }
    return {};
}

}  // namespace

YoloSplit find_yolo_split(const DataSettings& settings, Split split) {
    const fs::path path = fs::absolute(settings.path);
    const auto file = is_file(path) ? path : description_in(path);
    const YoloDescription description = file ? read_description(*file) : YoloDescription{};
    if (file == path && !description.has_splits() && description.categories.empty()) {
        throw InputError(
            "{}: has no train, val or names\n"
            "  set data.path to the data's own data.yaml, or to its folder",
            path.string());
    }
    const fs::path root = file ? file->parent_path() : path;
    std::vector<fs::path> unused;
    const BoxSplit chosen = choose_box_split(
        description.has_splits() ? described_parts(description) : folder_parts(root, unused), split,
        settings);

    YoloSplit found{
        file.value_or(path),   {}, chosen.own, description.categories, description.keypoint_values,
        warn_of_unused(unused)};
    const std::vector<fs::path> bases = bases_of(description, root);
    for (const fs::path& part : chosen.parts) {
        const auto place = locate(part, bases);
        if (!place) {
            throw InputError("{}: names {}, which is not there\n  give its path from {}",
                             found.source.string(), recordable_name(part.string()), root.string());
        }
        if (is_folder(*place)) {
            std::ranges::move(PictureFinder().list(*place), std::back_inserter(found.pictures));
        } else {
            add_listed(*place, bases, found.pictures);
        }
        if (found.pictures.empty()) throw no_pictures(*place);
    }
    std::ranges::sort(found.pictures, natural_less);
    found.pictures.erase(std::unique(found.pictures.begin(), found.pictures.end()),
                         found.pictures.end());
    return found;
}

YoloLabelFiles find_yolo_labels(const YoloSplit& split) {
    // For each folder of pictures, its label files by their stems.
    std::map<fs::path, std::map<fs::path, fs::path>> by_folder;
    YoloLabelFiles labels;
    labels.files.reserve(split.pictures.size());
    for (const fs::path picture : split.pictures) {
        const fs::path folder = picture.parent_path();
        const auto [entry, added] = by_folder.try_emplace(folder);
        std::map<fs::path, fs::path>& by_stem = entry->second;
        if (added) {
            const fs::path apart = label_folder_of(folder);
            const Listing beside = list_folder(folder);
            for (const fs::path& file :
                 is_folder(apart) ? list_folder(apart).files : beside.files) {
                if (is_label_file(file)) by_stem.emplace(file.stem(), file);
            }
            std::set<fs::path> stems{"classes"};
            for (const fs::path& file : beside.files) {
                stems.insert(file.stem());
                if (is_label_file(file)) by_stem.emplace(file.stem(), file);
            }
            for (const auto& [stem, file] : by_stem) {
                if (!stems.contains(stem)) labels.unpaired.push_back(file);
            }
        }
        const auto file = by_stem.find(picture.stem());
        labels.files.push_back(file == by_stem.end() ? fs::path() : file->second);
    }
    const auto first = std::ranges::find_if_not(labels.files, &fs::path::empty);
    if (first == labels.files.end()) {
        const fs::path picture = split.pictures[0];
        throw InputError(
            "{}: has no label file, and nor has any other picture of its split\n"
            "  put {}.txt in a folder labels/ that mirrors images/, or beside the picture\n"
            "  or, for pictures with no labels, set data.format: images",
            picture.string(), picture.stem().string());
    }
    if (split.categories.empty())
        labels.categories = listed_categories(first->parent_path(), split.source);
    return labels;
}

}  // namespace espalier
