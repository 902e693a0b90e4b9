#include "sparsity/pattern.h"

#include <charconv>

#include "base/error.h"
#include "base/names.h"

namespace espalier {
namespace {

constexpr Names<Pattern::Kind, 4> kind_names{{"unstructured", "block4", "filters", "2:4"}};
constexpr std::int64_t longest_run = 64;

/// 0 unless all of `text` is a number.
std::int64_t count_in(std::string_view text) {
    std::int64_t count = 0;
    const char* end = text.data() + text.size();
    return std::from_chars(text.data(), end, count).ptr == end ? count : 0;
}

}  // namespace

std::string name_of(const Pattern& pattern) {
    return pattern.kind == Pattern::n_of_m ? fmt::format("{}:{}", pattern.kept, pattern.run)
                                           : std::string(kind_names.of(pattern.kind));
}

Pattern parse_pattern(std::string_view word) {
    const std::size_t colon = word.find(':');
    if (colon == std::string_view::npos) return kind_names.parse(word);
    const Pattern pattern(count_in(word.substr(0, colon)), count_in(word.substr(colon + 1)));
    if (pattern.kept >= 1 && pattern.kept < pattern.run && pattern.run <= longest_run)
        return pattern;
    throw InputError(
        "N:M keeps N of every M input channels, so it needs 1 <= N < M <= {}\n  write it like 2:4",
        longest_run);
}

}  // namespace espalier
