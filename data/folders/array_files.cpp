#include "data/folders/array_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/names.h"
#include "data/class_names.h"
#include "data/codecs/npy.h"
#include "data/codecs/npz.h"
#include "data/folders/listing.h"

namespace espalier {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 10> sample_words{
    "x", "images", "image", "imgs", "data", "inputs", "input", "features", "samples", "signals"};
constexpr std::array<std::string_view, 7> target_words{"y",      "labels", "label", "targets",
                                                       "target", "masks",  "mask"};

bool is_numpy_file(const fs::path& file, std::string_view extension) {
    return lower_case(file.extension().string()) == extension;
}

/// Empty unless `words` are just the name of a part.
std::string part_named(const std::vector<std::string>& words) {
    if (words.size() == 2 && words[0] == "x" && number_named(words[1])) return "x" + words[1];
    if (words.size() != 1) return {};
    if (std::ranges::count(sample_words, words[0]) > 0) return "x";
    return std::ranges::count(target_words, words[0]) > 0 ? "y" : "";
}

std::vector<std::string> joined_words(std::vector<std::string> words,
                                      const std::vector<std::string>& more) {
    words.insert(words.end(), more.begin(), more.end());
    return words;
}

std::optional<SplitName> split_among(const std::vector<std::string>& words) {
    return split_name(fmt::to_string(fmt::join(words, " ")));
}

}  // namespace

std::string ArrayFiles::Entry::name() const {
    return file.filename().string() + (member ? "[" + *member + "]" : "");
}

ArrayFiles::ArrayFiles(fs::path path) : path_(std::move(path)) {
    if (std::error_code ignored; fs::is_regular_file(path_, ignored)) {
        if (is_numpy_file(path_, ".npy")) {
            throw InputError(
                "{}: is one array\n  set data.path to the folder that holds train_x.npy",
                path_.string());
        }
        add_archive(path_, words_of(path_.stem().string()));
        return;
    }
    const Listing listing = list_folder(path_);
    std::vector<std::pair<fs::path, std::vector<std::string>>> archives;
    const auto add_files = [&](const Listing& files, const std::vector<std::string>& above) {
        for (const fs::path& file : files.files) {
            auto words = joined_words(above, words_of(file.stem().string()));
            if (is_numpy_file(file, ".npy")) add(file, words);
            if (is_numpy_file(file, ".npz")) archives.emplace_back(file, std::move(words));
        }
    };
    add_files(listing, {});
    for (const fs::path& folder : listing.folders) {
        const std::string name = folder.filename().string();
        if (const auto split = split_name(name); split && split->rest.empty())
            add_files(list_folder(folder), words_of(name));
    }
    // Beside .npy files, an archive is part of the data only if it is named for a split.
    const bool all = std::ranges::count(entries_, "x", &Entry::part) == 0;
    for (const auto& [file, words] : archives) {
        if (all || split_among(words)) add_archive(file, words);
    }
    // Beside train_x.npy, a y.npy is something else, such as an output of `infer`.
    const auto of_a_split = [](const Entry& entry) {
        return entry.names_split && entry.part == "x";
    };
    if (std::ranges::none_of(entries_, of_a_split)) return;
    for (Entry& entry : entries_) {
        if (!entry.names_split) entry.part.clear();
    }
}

void ArrayFiles::add(const fs::path& file, std::vector<std::string> words,
                     const std::optional<std::string>& member) {
    const auto split = split_among(words);
    if (split) words = split->rest;
    const std::string part = part_named(words);
    const bool letter = !part.empty() && words[0].size() == 1;
    entries_.push_back({file, member, split ? split->role : SplitRole::train, split.has_value(),
                        part, int{!letter} + int{member.has_value()}});
}

void ArrayFiles::add_archive(const fs::path& file, const std::vector<std::string>& words) {
    const auto split = split_among(words);
    const std::vector<std::string> members = npz_names(file);
    for (const std::string& member : members) {
        std::vector<std::string> own = words_of(member);
        // numpy.savez(file, x, y) names its arrays arr_0 and arr_1.
        if (members.size() <= 2 && (member == "arr_0" || member == "arr_1"))
            own = {member == "arr_0" ? "x" : "y"};
        if (members.size() == 1) {
            const auto named = std::find_if(words.rbegin(), words.rend(), [](const auto& word) {
                return word != "data" && !part_named({word}).empty();
            });
            if (named != words.rend()) own = {*named};
        }
        if (split && !split_name(member)) own.emplace_back(split_role_names.of(split->role));
        add(file, own, member);
    }
}

std::optional<SplitRole> ArrayFiles::test_role() const {
    for (const SplitRole role : {SplitRole::test, SplitRole::validation, SplitRole::evaluation}) {
        // An archive's array under an unknown name is to be asked after, and not passed over.
        const auto is_of_it = [&](const Entry& entry) {
            return entry.role == role && (entry.member || !entry.part.empty());
        };
        if (std::ranges::any_of(entries_, is_of_it)) return role;
    }
    return std::nullopt;
}

bool ArrayFiles::has(SplitRole role, std::string_view part) const {
    return std::ranges::any_of(
        entries_, [&](const Entry& entry) { return entry.role == role && entry.part == part; });
}

std::vector<std::string> ArrayFiles::unknown() const {
    std::vector<std::string> names;
    for (const Entry& entry : entries_) {
        if (entry.names_split && entry.part.empty()) names.push_back(entry.name());
    }
    return names;
}

StoredArray ArrayFiles::open(SplitRole role, std::string_view part) const {
    std::multimap<int, const Entry*> fitting;
    std::vector<std::string> names;
    for (const Entry& entry : entries_) {
        if (entry.role == role && entry.part == part) fitting.emplace(entry.guesses, &entry);
        names.push_back(entry.name());
    }
    const std::string usual = fmt::format("{}_{}", split_role_names.of(role), part);
    if (fitting.empty() && names.empty()) {
        throw InputError(
            "{}: has no file named {}.npy\n"
            "  set data.path to the folder that holds it, or data.format to what this one holds",
            path_.string(), usual);
    }
    if (fitting.empty()) {
        throw InputError(
            "{0}: has no file named {1}.npy, and no such array in an .npz file\n"
            "  it has {2}\n  save the array under the name {1}",
            path_.string(), usual, some_names(names));
    }
    const auto& [guesses, entry] = *fitting.begin();
    if (fitting.count(guesses) > 1) {
        throw InputError("{}: both {} and {} could be {}\n  keep one, or set data.path to one file",
                         path_.string(), entry->name(), std::next(fitting.begin())->second->name(),
                         usual);
    }
    return entry->member ? open_npz(entry->file, *entry->member) : open_npy(entry->file);
}

}  // namespace espalier
