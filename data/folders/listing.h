// What a data set's folders hold, without the litter of operating systems.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace espalier {

/// Runs of digits compare as numbers, so 2.png comes before 10.png.
bool natural_less(std::string_view left, std::string_view right);

/// Each in natural order.
struct Listing {
    std::vector<std::filesystem::path> files;
    std::vector<std::filesystem::path> folders;
    /// Those of both that are symbolic links.
    std::vector<std::filesystem::path> links;
};

/// Leaves out hidden names. Throws InputError.
Listing list_folder(const std::filesystem::path& folder);

/// The path whose last part is `name`, which is lower case, in any case.
std::optional<std::filesystem::path> find_named(const std::vector<std::filesystem::path>& paths,
                                                std::string_view name);

}  // namespace espalier
