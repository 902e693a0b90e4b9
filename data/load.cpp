// Finds and reads the files of one split, in each data format.
#include <algorithm>

#include "base/error.h"
#include "data/dataset.h"
#include "data/idx.h"
#include "data/npy.h"

namespace espalier {
namespace {

namespace fs = std::filesystem;

/// A file's name without what mirrors vary: letter case, ".gz", and the dot in "images.idx3".
std::string plain_name(const fs::path& path) {
    std::string name = lower_case(path.filename().string());
    const std::size_t dot = name.find(".idx");
    if (dot == std::string::npos && !name.ends_with("ubyte.gz")) return name;
    if (name.ends_with(".gz")) name.resize(name.size() - 3);
    if (dot != std::string::npos) name[dot] = '-';
    return name;
}

/// Where a file is there both packed and unpacked, as torchvision leaves it, takes the unpacked.
fs::path find_file(const fs::path& folder, const std::string& name) {
    std::vector<fs::path> found;
    std::error_code code;
    for (fs::directory_iterator entry(folder, code), end; entry != end; entry.increment(code)) {
        std::error_code ignored;
        if (plain_name(entry->path()) == name && !entry->is_directory(ignored)) {
            found.push_back(entry->path());
        }
    }
    if (code) {
        throw InputError(
            "{}: cannot read the folder: {}\n  set data.path to the folder that holds {}",
            folder.string(), code.message(), name);
    }
    if (found.empty()) {
        throw InputError(
            "{}: has no file named {}\n"
            "  set data.path to the folder that holds it, or data.format to what this one holds",
            folder.string(), name);
    }
    return std::ranges::min(
        found, {}, [](const fs::path& path) { return std::pair(path.native().size(), path); });
}

}  // namespace

Dataset load_dataset(const DataSettings& settings, Split split, TwoAxes two_axes) {
    const auto load = [&](auto read, const std::string& samples, const std::string& labels) {
        const fs::path samples_file = find_file(settings.path, samples);
        const Array label_array = read(find_file(settings.path, labels));
        return Dataset(read(samples_file), label_array, settings.normalization, two_axes);
    };
    const bool train = split == Split::train;
    switch (settings.format) {
        case DataFormat::idx:
            return train ? load(read_idx, "train-images-idx3-ubyte", "train-labels-idx1-ubyte")
                         : load(read_idx, "t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte");
        case DataFormat::npy:
            break;
    }
    return train ? load(read_npy_array, "train_x.npy", "train_y.npy")
                 : load(read_npy_array, "test_x.npy", "test_y.npy");
}

}  // namespace espalier
