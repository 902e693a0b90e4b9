#include "data/folders/coco_files.h"

#include <algorithm>

#include "base/error.h"
#include "data/folders/listing.h"

namespace espalier {
namespace {

namespace fs = std::filesystem;

bool is_annotation_folder(const fs::path& folder) {
    const std::string name = lower_case(folder.filename().string());
    return name.starts_with("annotation") || name == "labels";
}

/// The folder that holds the file, or that holds its annotations/.
fs::path home_of(const fs::path& file) {
    const fs::path folder = file.parent_path();
    return is_annotation_folder(folder) ? folder.parent_path() : folder;
}

std::optional<SplitRole> role_of_annotations(const fs::path& file) {
    if (const auto name = split_name(file.stem().string())) return name->role;
    return plain_role(home_of(file));
}

/// The least is the likeliest to hold boxes. COCO keeps captions and keypoints in the same folder.
int rank_of_annotations(const fs::path& file) {
    const std::string name = lower_case(file.stem().string());
    if (name.starts_with("instances") || name == "_annotations.coco") return 0;
    const auto has = [&](std::string_view word) { return name.find(word) != std::string::npos; };
    if (has("captions") || has("panoptic") || has("image_info") || has("stuff")) return 3;
    return has("annotation") || has("coco") || has("labels") || role_of_annotations(file) ? 1 : 2;
}

void add_json_files(const fs::path& folder, bool into_splits, std::vector<fs::path>& files) {
    const Listing listing = list_folder(folder);
    std::ranges::copy_if(listing.files, std::back_inserter(files), [](const fs::path& file) {
        return lower_case(file.extension().string()) == ".json";
    });
    if (is_annotation_folder(folder)) return;
    for (const fs::path& below : listing.folders) {
        if (is_annotation_folder(below) || (into_splits && plain_role(below)))
            add_json_files(below, false, files);
    }
}

/// Those that are named for the file's split come first, since splits may repeat a picture's name.
std::vector<fs::path> picture_folders_for(const fs::path& file) {
    const fs::path home = home_of(file);
    const std::string stem = lower_case(file.stem().string());
    const auto role = role_of_annotations(file);
    std::vector<fs::path> general{home};
    for (const fs::path& folder : list_folder(home).folders) {
        const std::string name = lower_case(folder.filename().string());
        if (name == "images" || name == "jpegimages" || name == "data" || name == "imgs")
            general.push_back(folder);
    }
    std::vector<fs::path> named;
    std::vector<fs::path> alike;
    for (const fs::path& parent : general) {
        for (const fs::path& folder : list_folder(parent).folders) {
            const std::string name = lower_case(folder.filename().string());
            const auto split = split_name(name);
            if (!stem.ends_with(name) && !(split && split->role == role)) continue;
            std::vector<fs::path>& kind = stem.ends_with(name) ? named : alike;
            kind.insert(kind.end(), {folder, folder / "images"});
        }
    }
    named.insert(named.end(), alike.begin(), alike.end());
    named.insert(named.end(), general.begin(), general.end());
    named.push_back(file.parent_path());
    return named;
}

InputError missing_picture(const fs::path& annotations, const CocoPicture& picture,
                           std::string_view where) {
    return InputError(
        "{}: lists the picture {}, which is not in {}\n"
        "  put it there, or remove it and its annotations from the file",
        annotations.string(), recordable_name(picture.file_name.substr(0, 200)), where);
}

}  // namespace

BoxSplit find_coco_split(const DataSettings& settings, Split split) {
    const fs::path path = fs::absolute(settings.path);
    std::vector<fs::path> files;
    if (is_file(path)) {
        files = {path};
    } else {
        add_json_files(path.has_filename() ? path : path.parent_path(), true, files);
    }
    if (files.empty()) {
        throw InputError(
            "{}: has no JSON file of annotations\n"
            "  put it in annotations/, or set data.path to the file",
            path.string());
    }
    std::ranges::stable_sort(files, {}, rank_of_annotations);
    const int worst = std::max(rank_of_annotations(files[0]), 1);
    PartsByRole parts;
    for (const fs::path& file : files) {
        const int rank = rank_of_annotations(file);
        if (rank > worst) break;
        std::vector<fs::path>& part = parts[role_of_annotations(file).value_or(SplitRole::train)];
        if (part.empty() || rank == rank_of_annotations(part[0])) part.push_back(file);
    }
    BoxSplit chosen = choose_box_split(parts, split, settings);
    if (chosen.parts.size() == 1) return chosen;
    throw InputError(
        "{}: has both {} and {}, and which to use is not clear\n"
        "  set data.path to one of them, or move the other away",
        path.string(), chosen.parts[0].lexically_relative(path).string(),
        chosen.parts[1].lexically_relative(path).string());
}

std::vector<std::string> find_coco_pictures(const fs::path& annotations,
                                            const std::vector<CocoPicture>& pictures) {
    const std::vector<fs::path> folders = picture_folders_for(annotations);
    // Some tools write the path that a picture had on their server, and export it by its name.
    for (const bool name_alone : {false, true}) {
        const auto path_in = [&](const fs::path& folder, const CocoPicture& picture) {
            const fs::path written = portable_path(picture.file_name);
            return folder / (name_alone ? written.filename() : written);
        };
        const auto folder = std::ranges::find_if(
            folders, [&](const fs::path& place) { return is_file(path_in(place, pictures[0])); });
        if (folder == folders.end()) continue;
        std::vector<std::string> paths;
        paths.reserve(pictures.size());
        std::map<std::string, std::string_view> written_as;
        for (const CocoPicture& picture : pictures) {
            const std::string& path = paths.emplace_back(path_in(*folder, picture).string());
            const bool shared =
                name_alone &&
                written_as.emplace(path, picture.file_name).first->second != picture.file_name;
            if (shared || !is_file(path))
                throw missing_picture(annotations, picture, folder->string());
        }
        return paths;
    }
    throw missing_picture(annotations, pictures[0],
                          fmt::format("{}, its images/, or a folder named for the split",
                                      home_of(annotations).string()));
}

}  // namespace espalier
