#include "data/folders.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/names.h"
#include "data/image.h"
#include "data/mapped_file.h"

namespace espalier {
namespace {

namespace fs = std::filesystem;

/// Formats that cannot be read are here too, so that they are refused and not passed over.
constexpr std::array<std::string_view, 14> image_extensions{
    ".png",  ".jpg",  ".jpeg", ".jfif", ".bmp", ".gif", ".tif",
    ".tiff", ".webp", ".heic", ".avif", ".ppm", ".pgm", ".jp2"};

bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

/// Removes a run of digits from the front of `text`, and returns it without its leading zeros.
std::string_view take_number(std::string_view& text) {
    std::string_view digits =
        text.substr(0, std::ranges::find_if_not(text, is_digit) - text.begin());
    text.remove_prefix(digits.size());
    digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
    return digits;
}

bool is_litter(const std::string& name) {
    return name.starts_with('.') || name == "__MACOSX" || name == "@eaDir";
}

/// `above` holds the folders that lead here, to which a link must not lead back.
void add_images(const fs::path& folder, std::vector<fs::path> above,
                std::vector<std::string>& images) {
    std::error_code ignored;
    const fs::path real = fs::canonical(folder, ignored);
    if (std::ranges::count(above, real) > 0) return;
    above.push_back(real);
    const Listing listing = list_folder(folder);
    for (const fs::path& file : listing.files) {
        if (is_image_file(file)) images.push_back(file.string());
    }
    for (const fs::path& below : listing.folders) add_images(below, above, images);
}

}  // namespace

bool natural_less(std::string_view left, std::string_view right) {
    std::string_view a = left;
    std::string_view b = right;
    while (!a.empty() && !b.empty()) {
        if (is_digit(a[0]) && is_digit(b[0])) {
            const std::string_view x = take_number(a);
            const std::string_view y = take_number(b);
            if (x != y) return std::pair(x.size(), x) < std::pair(y.size(), y);
        } else {
            if (a[0] != b[0]) return a < b;
            a.remove_prefix(1);
            b.remove_prefix(1);
        }
    }
    return a.empty() && b.empty() ? left < right : a.empty();
}

Listing list_folder(const fs::path& folder) {
    Listing listing;
    std::error_code code;
    for (fs::directory_iterator entry(folder, code), end; entry != end; entry.increment(code)) {
        if (is_litter(entry->path().filename().string())) continue;
        std::error_code ignored;
        (entry->is_directory(ignored) ? listing.folders : listing.files).push_back(entry->path());
    }
    if (code) {
        throw InputError(
            "{}: cannot read the folder: {}\n  set data.path to the folder that holds the data",
            folder.string(), code.message());
    }
    const auto text = [](const fs::path& path) -> std::string_view { return path.native(); };
    std::ranges::sort(listing.files, natural_less, text);
    std::ranges::sort(listing.folders, natural_less, text);
    return listing;
}

std::optional<fs::path> find_named(const std::vector<fs::path>& paths, std::string_view name) {
    for (const fs::path& path : paths) {
        if (lower_case(path.filename().string()) == name) return path;
    }
    return std::nullopt;
}

bool is_image_file(const fs::path& file) {
    if (std::ranges::count(image_extensions, lower_case(file.extension().string())) > 0)
        return true;
    try {
        return is_image(MappedFile(file).bytes());
    } catch (const InputError&) {
        return false;
    }
}

std::vector<std::string> list_images(const fs::path& folder) {
    std::vector<std::string> images;
    add_images(folder, {}, images);
    std::ranges::sort(images, natural_less);
    return images;
}

}  // namespace espalier
