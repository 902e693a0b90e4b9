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
};

/// Leaves out hidden names. Throws InputError.
Listing list_folder(const std::filesystem::path& folder);

/// The path whose last part is `name`, which is lower case, in any case.
std::optional<std::filesystem::path> find_named(const std::vector<std::filesystem::path>& paths,
                                                std::string_view name);

/// Whether the file has an image's extension or, failing that, its content.
bool is_image_file(const std::filesystem::path& file);

/// The image files in `folder` and below it, in natural order. Throws InputError.
std::vector<std::string> list_images(const std::filesystem::path& folder);

}  // namespace espalier
