// Finds the files of one split, for the format that has a folder for each class.
#include <algorithm>

#include "data/folders/picture_files.h"
#include "data/samples/folder_labels.h"
#include "data/samples/samples.h"
#include "data/samples/split_rows.h"

namespace espalier {

Samples load_classes(const DataSettings& settings, const DataRequest& request) {
    struct Labelled {
        std::string file;
        std::size_t folder;

        std::string_view name() const { return std::string_view(file).substr(file.rfind('/')); }
    };
    const ClassLayout layout = find_class_folders(settings.path, request.split);
    const ClassFolders& folders = layout.of(request.split);
    std::vector<std::filesystem::path> parts = layout.first.paths;
    if (layout.test)
        parts.insert(parts.end(), layout.test->paths.begin(), layout.test->paths.end());
    PictureFinder finder(parts);
    std::vector<Labelled> all;
    for (std::size_t i = 0; i < folders.paths.size(); ++i) {
        for (std::string& file : finder.list(folders.paths[i])) all.push_back({std::move(file), i});
    }
    if (all.empty()) throw no_pictures(folders.root);
    // By name before class, so that the last samples are not all of the last class.
    std::ranges::stable_sort(all, natural_less, &Labelled::name);

    const bool labelled = request.wanted != Wanted::nothing;
    const std::vector<std::int64_t> classes =
        labelled ? folder_labels(layout, request.split, settings, request.classes)
                 : std::vector<std::int64_t>();
    std::vector<std::string> files;
    std::vector<double> labels;
    for (const std::int64_t row :
         split_rows(std::ssize(all), layout.test.has_value(), settings, request)) {
        files.push_back(std::move(all[row].file));
        if (labelled) labels.push_back(classes[all[row].folder]);
    }
    Samples samples = picture_samples(folders.root, std::move(files), request);
    samples.target_kind = labelled ? TargetKind::classes : TargetKind::none;
    samples.labels = std::move(labels);
    for (std::size_t i = 0; i < classes.size(); ++i)
        samples.class_names.emplace(classes[i], folders.names[i]);
    samples.warnings = layout.warnings;
    return samples;
}

}  // namespace espalier
