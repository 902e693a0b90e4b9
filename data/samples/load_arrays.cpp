// Finds and reads the files of one split, for the formats that hold arrays.
#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "data/codecs/cifar.h"
#include "data/codecs/idx.h"
#include "data/folders/array_files.h"
#include "data/folders/listing.h"
#include "data/samples/samples.h"
#include "data/samples/split_rows.h"

namespace espalier {
namespace {

namespace fs = std::filesystem;

struct SplitArrays {
    std::vector<StoredArray> inputs;
    std::optional<StoredArray> targets;
    /// Otherwise they hold both splits.
    bool own = false;
    /// Where there are no targets: arrays that may be those, under other names.
    std::vector<std::string> passed_over;
};

/// A file's name without what mirrors vary: letter case, ".gz", and the dot in "images.idx3".
std::string plain_name(const fs::path& path) {
    std::string name = lower_case(path.filename().string());
    const std::size_t dot = name.find(".idx");
    if (dot == std::string::npos && !name.ends_with("ubyte.gz")) return name;
    if (name.ends_with(".gz")) name.resize(name.size() - 3);
    if (dot != std::string::npos) name[dot] = '-';
    return name;
}

struct Folder {
    fs::path path;
    Listing listing = list_folder(path);

    /// Where a file is there both packed and unpacked, as torchvision leaves it, takes the
    /// unpacked, which sorts first.
    std::optional<fs::path> find(const std::string& name) const {
        const auto found = std::ranges::find(listing.files, name, plain_name);
        return found == listing.files.end() ? std::nullopt : std::optional(*found);
    }

    fs::path require(const std::string& name) const {
        if (const auto file = find(name)) return *file;
        throw InputError(
            "{}: has no file named {}\n"
            "  set data.path to the folder that holds it, or data.format to what this one holds",
            path.string(), name);
    }
};

/// Data with labels for one split only has lost a file, so there they are needed for `any` too.
bool needs_targets(Wanted wanted, bool some_split_has_them) {
    return wanted == Wanted::any ? some_split_has_them : wanted != Wanted::nothing;
}

SplitArrays load_idx(const Folder& folder, const DataRequest& request) {
    const std::string images = "-images-idx3-ubyte";
    const std::string labels = "-labels-idx1-ubyte";
    SplitArrays arrays;
    std::string prefix = "train";
    for (const char* test : {"t10k", "test", "val", "valid", "validation"}) {
        if (arrays.own || !(folder.find(test + images) || folder.find(test + labels))) continue;
        arrays.own = true;
        if (request.split == Split::test) prefix = test;
    }
    arrays.inputs.push_back(hold(read_idx(folder.require(prefix + images))));
    if (needs_targets(request.wanted,
                      folder.find(prefix + labels) || folder.find("train" + labels)))
        arrays.targets = hold(read_idx(folder.require(prefix + labels)));
    return arrays;
}

SplitArrays load_numpy(const fs::path& path, const DataRequest& request) {
    const ArrayFiles files(path);
    const std::optional<SplitRole> test = files.test_role();
    const SplitRole role = test && request.split == Split::test ? *test : SplitRole::train;
    SplitArrays arrays{{files.open(role, "x")}, std::nullopt, test.has_value()};
    if (needs_targets(request.wanted, files.has(role, "y") || files.has(SplitRole::train, "y")))
        arrays.targets = files.open(role, "y");
    if (!arrays.targets && request.wanted == Wanted::any) arrays.passed_over = files.unknown();
    for (std::size_t i = 2; i <= request.inputs.size(); ++i)
        arrays.inputs.push_back(files.open(role, fmt::format("x{}", i)));
    return arrays;
}

void refuse_other_cifar(const Folder& folder) {
    for (const char* name :
         {"data_batch_1", "test_batch", "meta", "cifar-10-batches-py", "cifar-100-python",
          "cifar-10-python.tar.gz", "cifar-100-python.tar.gz"}) {
        if (!folder.find(name) && !find_named(folder.listing.folders, name)) continue;
        throw InputError(
            "{}: holds the Python version of CIFAR, whose pickles cannot be read\n"
            "  unpack the binary version: cifar-10-binary.tar.gz or cifar-100-binary.tar.gz",
            folder.path.string());
    }
}

SplitArrays load_cifar(const Folder& folder, const DataRequest& request) {
    std::vector<fs::path> batches;
    for (const fs::path& file : folder.listing.files) {
        const std::string name = plain_name(file);
        if (name.starts_with("data_batch_") && name.ends_with(".bin")) batches.push_back(file);
    }
    const bool hundred = folder.find("train.bin") || folder.find("test.bin");
    if (!hundred && batches.empty() && !folder.find("test_batch.bin")) {
        for (const char* name : {"cifar-10-batches-bin", "cifar-100-binary"}) {
            const auto unpacked = find_named(folder.listing.folders, name);
            if (unpacked) return load_cifar({*unpacked}, request);
        }
        refuse_other_cifar(folder);
    }

    const auto test = folder.find(hundred ? "test.bin" : "test_batch.bin");
    if (test && request.split == Split::test) {
        batches = {*test};
    } else if (hundred || batches.empty()) {
        batches = {folder.require(hundred ? "train.bin" : "data_batch_1.bin")};
    }
    CifarRecords records;
    for (const fs::path& file : batches) {
        const std::string bytes = read_file(file);
        at_place(file.string(),
                 [&] { append_cifar(bytes, hundred ? Cifar::hundred : Cifar::ten, records); });
    }
    records.images.source = (batches.size() == 1 ? batches[0] : folder.path).string();
    records.labels.source = records.images.source;
    return {{hold(std::move(records.images))}, hold(std::move(records.labels)), test.has_value()};
}

SplitArrays load_split(const DataSettings& settings, const DataRequest& request) {
    if (settings.format == DataFormat::npy) return load_numpy(settings.path, request);
    const Folder folder{settings.path};
    return settings.format == DataFormat::cifar ? load_cifar(folder, request)
                                                : load_idx(folder, request);
}

}  // namespace

Samples load_arrays(const DataSettings& settings, const DataRequest& request) {
    const SplitArrays arrays = load_split(settings, request);
    Samples samples = array_samples(
        arrays.inputs, arrays.targets,
        split_rows(count_samples(arrays.inputs[0]), arrays.own, settings, request), request);
    if (arrays.passed_over.empty()) return samples;
    samples.warnings.push_back(
        fmt::format("{}: the data is taken to have no targets, and these are not used: {}\n"
                    "  if they are targets, name them train_y and test_y",
                    settings.path.string(), some_names(arrays.passed_over)));
    return samples;
}

}  // namespace espalier
