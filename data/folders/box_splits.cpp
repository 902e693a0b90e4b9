#include "data/folders/box_splits.h"

#include <algorithm>
#include <climits>

#include "base/error.h"

namespace espalier {

BoxSplit choose_box_split(const PartsByRole& parts, Split split, const DataSettings& settings) {
    const auto train = parts.find(SplitRole::train);
    for (const SplitRole role : {SplitRole::validation, SplitRole::test, SplitRole::evaluation}) {
        const auto test = parts.find(role);
        if (test == parts.end()) continue;
        if (train != parts.end()) return {(split == Split::train ? train : test)->second, true};
        if (settings.test_fraction || settings.test_last) return {test->second, false};
        if (split == Split::test) return {test->second, true};
        throw InputError(
            "{}: has pictures to test on, and none to train on\n"
            "  add a training split, or divide these with data.test_fraction",
            settings.path.string());
    }
    return {parts.at(SplitRole::train), false};
}

std::optional<SplitRole> plain_role(const std::filesystem::path& folder) {
    const auto name = split_name((folder / "").parent_path().filename().string());
    if (!name || !std::ranges::all_of(name->rest, [](const std::string& word) {
            return number_named(word).has_value();
        }))
        return std::nullopt;
    return name->role;
}

std::filesystem::path portable_path(std::string written) {
    std::ranges::replace(written, '\\', '/');
    return written;
}

std::optional<std::filesystem::path> locate(const std::filesystem::path& written,
                                            const std::vector<std::filesystem::path>& bases) {
    if (written.native().size() > PATH_MAX) return std::nullopt;
    std::filesystem::path rest = written.lexically_normal();
    if (!rest.has_filename()) rest = rest.parent_path();
    while (true) {
        for (const std::filesystem::path& base : bases) {
            if (std::error_code ignored; std::filesystem::exists(base / rest, ignored))
                return base / rest;
        }
        if (rest.empty() || (std::distance(rest.begin(), rest.end()) <= 2 && *rest.begin() != ".."))
            return std::nullopt;
        std::filesystem::path shorter;
        std::for_each(std::next(rest.begin()), rest.end(),
                      [&](const auto& name) { shorter /= name; });
        if (shorter.empty()) return std::nullopt;
        rest = std::move(shorter);
    }
}

bool is_file(const std::filesystem::path& path) {
    std::error_code ignored;
    return std::filesystem::is_regular_file(path, ignored);
}

bool is_folder(const std::filesystem::path& path) {
    std::error_code ignored;
    return std::filesystem::is_directory(path, ignored);
}

}  // namespace espalier
