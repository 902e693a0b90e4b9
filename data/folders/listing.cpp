#include "data/folders/listing.h"

#include <algorithm>

#include "base/error.h"
#include "base/names.h"

namespace espalier {
namespace {

namespace fs = std::filesystem;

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
    return name.starts_with('.') || name == "__MACOSX" || name == "@eaDir" ||
           name == "$RECYCLE.BIN" || name == "System Volume Information" || name == "lost+found" ||
           name == "__pycache__";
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
        if (entry->is_symlink(ignored)) listing.links.push_back(entry->path());
    }
    if (code) {
        throw InputError(
            "{}: cannot read the folder: {}\n  set data.path to the folder that holds the data",
            folder.string(), code.message());
    }
    const auto text = [](const fs::path& path) -> std::string_view { return path.native(); };
    std::ranges::sort(listing.files, natural_less, text);
    std::ranges::sort(listing.folders, natural_less, text);
    std::ranges::sort(listing.links, natural_less, text);
    return listing;
}

std::optional<fs::path> find_named(const std::vector<fs::path>& paths, std::string_view name) {
    for (const fs::path& path : paths) {
        if (lower_case(path.filename().string()) == name) return path;
    }
    return std::nullopt;
}

}  // namespace espalier
