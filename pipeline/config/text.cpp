#include "pipeline/config/text.h"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>

namespace espalier {
namespace {

bool is_continuation(char byte) {
    return (byte & 0xc0) == 0x80;
}

std::string escaped(std::string_view text, std::string_view specials) {
    std::string result;
    for (const char byte : text) {
        if (is_control_character(byte)) {
            result += byte == '\n' ? "\\n" : fmt::format("\\x{:02x}", static_cast<int>(byte));
            continue;
        }
        if (specials.find(byte) != std::string_view::npos) result += '\\';
        result += byte;
        if (result.ends_with(no_break_space)) {
            result.replace(result.size() - no_break_space.size(), no_break_space.size(), "\\u00a0");
        }
    }
    return result;
}

}  // namespace

bool is_utf8(std::string_view text) {
    const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
    // With no buffer, it only counts the characters.
    return utf8proc_decompose(bytes, std::ssize(text), nullptr, 0, {}) >= 0;
}

bool is_control_character(char byte) {
    return static_cast<unsigned char>(byte) < ' ' || byte == '\x7f';
}

std::string quote(std::string_view text) {
    return '"' + escaped(text, "\"\\") + '"';
}

std::string excerpt(std::string_view text) {
    constexpr std::size_t longest = 60;
    std::size_t length = std::min(text.size(), longest);
    while (length > 0 && length < text.size() && is_continuation(text[length])) --length;
    return fmt::format("'{}{}'", escaped(text.substr(0, length), ""),
                       length < text.size() ? "..." : "");
}

}  // namespace espalier
