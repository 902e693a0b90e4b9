// Line ends of every system, for the parsers that know only LF.
#pragma once

#include <string>
#include <string_view>

namespace espalier {

/// With LF for each CRLF and each lone CR.
inline std::string with_unix_line_ends(std::string_view text) {
    std::string result;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (text.substr(at, 2) != "\r\n") result += text[at] == '\r' ? '\n' : text[at];
    }
    return result;
}

}  // namespace espalier
