#include "pipeline/config/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

namespace espalier {
namespace {

/// The least code point that takes 2, 3 and 4 bytes of UTF-8.
constexpr std::array<char32_t, 3> utf8_thresholds{0x80, 0x800, 0x10000};

bool is_continuation(char byte) {
    return (byte & 0xc0) == 0x80;
}

int continuation_count(char32_t code) {
    return std::ranges::upper_bound(utf8_thresholds, code) - utf8_thresholds.begin();
}

void append_utf8(char32_t code, std::string& text) {
    int left = continuation_count(code);
    const char32_t lead = left == 0 ? 0 : 0xff80 >> left;
    text += static_cast<char>(lead | code >> (6 * left));
    while (left-- > 0) text += static_cast<char>(0x80 | (code >> (6 * left) & 0x3f));
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
    const auto unit = [&](std::size_t at) -> char32_t {
        if (at + 1 >= bytes.size()) return 0;
        return static_cast<unsigned char>(bytes[big_endian ? at : at + 1]) << 8 |
               static_cast<unsigned char>(bytes[big_endian ? at + 1 : at]);
    };
    std::string text;
    for (std::size_t at = 0; at < bytes.size(); at += 2) {
        char32_t code = unit(at);
        if ((code & 0xfc00) == 0xd800 && (unit(at + 2) & 0xfc00) == 0xdc00) {
            at += 2;
            code = 0x10000 + ((code & 0x3ff) << 10 | (unit(at) & 0x3ff));
        }
        append_utf8(code, text);
    }
    return text;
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

std::string normalize_text(std::string_view bytes) {
    // With no mark, UTF-16 shows in the zero byte of its first character, which is ASCII.
    const bool big = bytes.starts_with("\xfe\xff") || bytes.starts_with('\0');
    const bool little = bytes.starts_with("\xff\xfe") || (bytes.size() > 1 && bytes[1] == '\0');
    const std::string decoded = big || little ? from_utf16(bytes, big) : std::string(bytes);

    constexpr std::string_view mark = "\xef\xbb\xbf";
    std::string text;
    for (std::size_t at = decoded.starts_with(mark) ? mark.size() : 0; at < decoded.size(); ++at) {
        if (decoded.compare(at, 2, "\r\n") != 0) text += decoded[at] == '\r' ? '\n' : decoded[at];
    }
    return text;
}

bool is_utf8(std::string_view text) {
    for (std::size_t at = 0; at < text.size();) {
        const auto lead = static_cast<unsigned char>(text[at++]);
        const int length = std::countl_one(lead);
        if (length == 0) continue;
        if (length == 1 || length > 4) return false;
        char32_t code = lead & (0x7f >> length);
        for (int i = 1; i < length; ++i) {
            if (at == text.size() || !is_continuation(text[at])) return false;
            code = code << 6 | (text[at++] & 0x3f);
        }
        const bool surrogate = code >= 0xd800 && code <= 0xdfff;
        if (continuation_count(code) != length - 1 || surrogate || code > 0x10ffff) return false;
    }
    return true;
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
