#include "base/names.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <cctype>
#include <limits>
#include <numeric>

#include "base/error.h"

namespace espalier {
namespace {

/// Levenshtein's distance, one row of the table at a time.
std::size_t edit_distance(std::string_view from, std::string_view to) {
    std::vector<std::size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : from) {
        std::size_t diagonal = row[0]++;
        for (std::size_t i = 1; i <= to.size(); ++i) {
            const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
            diagonal = row[i];
            row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
        }
    }
    return row.back();
}

}  // namespace

std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (char& letter : lower) {
        letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    }
    return lower;
}

std::string nearest_word(std::string_view word, const std::vector<std::string>& candidates) {
    constexpr std::size_t longest_compared = 200;
    const std::string typed = lower_case(word.substr(0, longest_compared));
    std::string nearest;
    std::size_t least = std::numeric_limits<std::size_t>::max();
    for (const std::string& candidate : candidates) {
        const std::size_t distance = edit_distance(typed, lower_case(candidate));
        if (distance < least) {
            least = distance;
            nearest = candidate;
        }
    }
    return nearest;
}

std::vector<std::string> names_matching(const std::string& pattern,
                                        const std::vector<std::string>& names) {
    if (std::ranges::find(names, pattern) != names.end()) return {pattern};
    std::vector<std::string> found;
    for (const std::string& name : names) {
        if (fnmatch(pattern.c_str(), name.c_str(), 0) == 0) found.push_back(name);
    }
    return found;
}

std::size_t choose(std::string_view word, const std::vector<std::string_view>& choices) {
    const auto found = std::ranges::find(choices, lower_case(word), lower_case);
    if (found == choices.end()) {
        throw InputError("'{}' is not one of: {}", word, fmt::join(choices, ", "));
    }
    return static_cast<std::size_t>(found - choices.begin());
}

}  // namespace espalier
