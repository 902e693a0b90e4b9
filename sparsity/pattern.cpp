#include "sparsity/pattern.h"

#include <charconv>

#include "base/error.h"
#include "base/names.h"

namespace espalier {
namespace {

/// With an example of each form that has numbers, for messages to list.
enum class Word { unstructured, block4, filters, blocks, runs };
constexpr Names<Word, 5> words{{"unstructured", "block4", "filters", "1x4", "2:4"}};
constexpr std::int64_t longest_run = 64;

/// 0 unless all of `text` is a number.
std::int64_t count_in(std::string_view text) {
    std::int64_t count = 0;
    const char* end = text.data() + text.size();
    return std::from_chars(text.data(), end, count).ptr == end ? count : 0;
}

Pattern parse_blocks(std::int64_t outputs, std::int64_t inputs) {
    if (outputs >= 1 && inputs >= 1 && outputs <= largest_block / inputs)
        return Pattern::in_blocks(outputs, inputs);
    throw InputError(
        "AxB prunes blocks of A output by B input channels, and a block holds 1 to {} weights\n"
        "  write it like 1x4",
        largest_block);
}

}  // namespace

std::string name_of(const Pattern& pattern) {
    if (pattern == block4_pattern) return std::string(words.of(Word::block4));
    if (pattern.kind == Pattern::blocks)
        return fmt::format("{}x{}", pattern.outputs, pattern.inputs);
    if (pattern.kind == Pattern::n_of_m) return fmt::format("{}:{}", pattern.kept, pattern.run);
    return std::string(words.of(pattern == Pattern::filters ? Word::filters : Word::unstructured));
}

Pattern parse_pattern(std::string_view word) {
    const std::size_t times = word.find_first_not_of("0123456789");
    if (times > 0 && times == word.find_first_of("xX") && times != std::string_view::npos)
        return parse_blocks(count_in(word.substr(0, times)), count_in(word.substr(times + 1)));
    const std::size_t colon = word.find(':');
    if (colon == std::string_view::npos) {
        const Word known = words.parse(word);
        if (known == Word::block4) return block4_pattern;
        return known == Word::filters ? Pattern::filters : Pattern::unstructured;
    }
    const Pattern pattern(count_in(word.substr(0, colon)), count_in(word.substr(colon + 1)));
    if (pattern.kept >= 1 && pattern.kept < pattern.run && pattern.run <= longest_run)
        return pattern;
    throw InputError(
        "N:M keeps N of every M input channels, so it needs 1 <= N < M <= {}\n  write it like 2:4",
        longest_run);
}

}  // namespace espalier
