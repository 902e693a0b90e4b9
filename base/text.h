// Small changes to text, for parsers, shells and messages.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace espalier {

/// With LF for each CRLF and each lone CR.
std::string with_unix_line_ends(std::string_view text);

/// As one word of a POSIX shell, whatever it holds.
std::string shell_quote(std::string_view text);

/// The first few items with commas between, and how many more there are.
std::string list_briefly(const std::vector<std::string>& items, std::size_t most = 8);

}  // namespace espalier
