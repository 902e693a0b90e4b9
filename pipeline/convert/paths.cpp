#include "pipeline/convert/paths.h"

#include "data/codecs/lmdb.h"
#include "formats/caffe/inputs.h"
#include "pipeline/convert/config_text.h"

namespace espalier {
namespace {

namespace fs = std::filesystem;
using caffe_format::Databases;

/// A path starts wherever Caffe was run, and has seldom moved with the file that has it.
std::string locate(const fs::path& folder, const fs::path& named, bool (*exists)(const fs::path&)) {
    if (named.empty()) return {};
    const fs::path plain = named.has_filename() ? named : named.parent_path();
    for (const fs::path& path : {folder / plain, plain, folder / plain.filename()}) {
        if (exists(path)) return path.string();
    }
    return {};
}

bool is_readable_file(const fs::path& path) {
    std::error_code unreadable;
    return fs::is_regular_file(path, unreadable);
}

Databases located(const fs::path& folder, const Databases& named) {
    const Databases found{locate(folder, named.pictures, is_lmdb),
                          locate(folder, named.masks, is_lmdb)};
    return found.pictures.empty() || found.masks.empty() != named.masks.empty() ? Databases{}
                                                                                : found;
}

/// A solver's `test_net`, or else the TEST phase of its one network.
Databases test_databases(const caffe_format::Field& solver, const fs::path& network) try {
    const fs::path folder = network.parent_path();
    const std::vector<std::string> named = solver.texts("test_net");
    const fs::path file =
        named.empty() ? network : fs::path(locate(folder, named[0], is_readable_file));
    const std::vector<caffe_format::Layer> sources = caffe_format::test_sources(file);
    return sources.empty() ? Databases{} : located(folder, databases_of(sources[0]));
} catch (const InputError&) {
    return {};  // Training can do without that file, and the config says that it does.
}

}  // namespace

/// Only folders are resolved, so that a link to a file keeps its name.
std::string path_from(const fs::path& config, const fs::path& file) {
    std::error_code unresolved;
    const fs::path folder = fs::relative(fs::absolute(file).parent_path(),
                                         fs::absolute(config).parent_path(), unresolved);
    const std::string path =
        (unresolved ? fs::absolute(file) : (folder / file.filename()).lexically_normal()).string();
    return yaml_string(path.starts_with('~') ? "./" + path : path);
}

DatabasePaths find_databases(const caffe_format::Field& solver,
                             const caffe_format::Network& network,
                             const caffe_format::Layer& source, const fs::path& config) {
    const Databases train = located(network.path.parent_path(), databases_of(source));
    if (train.pictures.empty()) return {};
    Databases test = test_databases(solver, network.path);
    if (test.pictures == train.pictures || test.masks.empty() != train.masks.empty()) test = {};
    const auto spelt = [&](const std::string& path) {
        return path.empty() ? path : path_from(config, path);
    };
    return {spelt(train.pictures), spelt(train.masks), spelt(test.pictures), spelt(test.masks)};
}

}  // namespace espalier
