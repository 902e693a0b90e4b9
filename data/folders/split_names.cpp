#include "data/folders/split_names.h"

#include <array>
#include <utility>

namespace espalier {
namespace {

constexpr std::array<std::pair<std::string_view, SplitRole>, 15> split_words{{
    {"train", SplitRole::train},
    {"training", SplitRole::train},
    {"trainval", SplitRole::train},
    {"test", SplitRole::test},
    {"tests", SplitRole::test},
    {"testing", SplitRole::test},
    {"val", SplitRole::validation},
    {"valid", SplitRole::validation},
    {"validate", SplitRole::validation},
    {"validation", SplitRole::validation},
    {"dev", SplitRole::evaluation},
    {"eval", SplitRole::evaluation},
    {"evaluation", SplitRole::evaluation},
    {"holdout", SplitRole::evaluation},
    {"heldout", SplitRole::evaluation},
}};

enum class Letter { other, digit, small, capital };

Letter kind_of_letter(char letter) {
    if (letter >= '0' && letter <= '9') return Letter::digit;
    if (letter >= 'A' && letter <= 'Z') return Letter::capital;
    const bool beyond_ascii = static_cast<unsigned char>(letter) >= 0x80;
    return (letter >= 'a' && letter <= 'z') || beyond_ascii ? Letter::small : Letter::other;
}

}  // namespace

std::vector<std::string> words_of(std::string_view name) {
    std::vector<std::string> words;
    Letter before = Letter::other;
    for (const char letter : name) {
        const Letter kind = kind_of_letter(letter);
        const bool goes_on = kind == before || (before == Letter::capital && kind == Letter::small);
        before = kind;
        if (kind == Letter::other) continue;
        if (!goes_on) words.emplace_back();
        words.back() += lower_case({&letter, 1});
    }
    return words;
}

std::optional<SplitName> split_name(std::string_view name) {
    std::vector<std::string> words = words_of(name);
    for (auto word = words.begin(); word != words.end(); ++word) {
        for (const auto& [start, role] : split_words) {
            if (!word->starts_with(start)) continue;
            const std::string end = word->substr(start.size());
            if (end.empty()) {
                words.erase(word);
            } else if (end == "set" || end == "data" || end == "images") {
                *word = end;
            } else {
                continue;
            }
            return SplitName{role, std::move(words)};
        }
    }
    return std::nullopt;
}

}  // namespace espalier
