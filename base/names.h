// The words that users type for enumerations, and suggestions for misspelt ones.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace espalier {

/// The names of an enumeration whose values count up from 0, in that order.
template <class Enum, std::size_t Count>
struct Names {
    std::array<std::string_view, Count> words;

    std::string_view of(Enum value) const { return words.at(static_cast<std::size_t>(value)); }

    /// Ignores letter case. Throws InputError, listing the choices.
    Enum parse(std::string_view word) const;
};

std::string lower_case(std::string_view text);

/// The candidate that the fewest edits turn `word` into; empty if there are no candidates.
std::string nearest_word(std::string_view word, const std::vector<std::string>& candidates);

/// The `names` that `pattern` matches as a glob. A name means itself alone, even if it could be
/// read as a glob.
std::vector<std::string> names_matching(const std::string& pattern,
                                        const std::vector<std::string>& names);

/// The index of `word`, ignoring letter case. Throws InputError, listing the choices.
std::size_t choose(std::string_view word, const std::vector<std::string_view>& choices);

template <class Enum, std::size_t Count>
Enum Names<Enum, Count>::parse(std::string_view word) const {
    return static_cast<Enum>(choose(word, {words.begin(), words.end()}));
}

}  // namespace espalier
