#include "base/text.h"

#include <fmt/format.h>

#include <span>

namespace espalier {

std::string with_unix_line_ends(std::string_view text) {
    std::string result;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (text.substr(at, 2) != "\r\n") result += text[at] == '\r' ? '\n' : text[at];
    }
    return result;
}

std::string shell_quote(std::string_view text) {
    std::string quoted = "'";
    for (const char byte : text)
        quoted += byte == '\'' ? std::string(R"('\'')") : std::string(1, byte);
    return quoted + "'";
}

std::string list_briefly(const std::vector<std::string>& items, std::size_t most) {
    if (items.size() <= most) return fmt::to_string(fmt::join(items, ", "));
    return fmt::format("{} and {} more", fmt::join(std::span(items).first(most), ", "),
                       items.size() - most);
}

}  // namespace espalier
