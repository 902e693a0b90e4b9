#include "pipeline/convert/config_text.h"

#include <algorithm>

#include "base/error.h"
#include "pipeline/config/text.h"

namespace espalier {
namespace {

constexpr std::size_t line_width = 100;
constexpr std::size_t comment_column = 40;

/// ASCII alone, since YAML readers disagree on which other characters end a line.
std::string as_comment(std::string_view text) {
    std::string plain(text);
    std::ranges::replace_if(
        plain, [](char byte) { return is_control_character(byte) || (byte & 0x80) != 0; }, '?');
    return "# " + plain;
}

}  // namespace

std::string yaml_string(std::string_view text) {
    if (!is_utf8(text) || std::ranges::any_of(text, is_control_character))
        throw InputError("a config cannot name {}\n  rename it in plain UTF-8", excerpt(text));
    return quote(text);
}

void ConfigText::line(std::string_view text) {
    text_ += fmt::format("{:{}}{}\n", "", indent_, text);
}

void ConfigText::key(std::string_view name, std::string_view value, std::string_view comment) {
    const std::string entry = fmt::format("{}:{}{}", name, value.empty() ? "" : " ", value);
    line(comment.empty()
             ? entry
             : fmt::format("{:{}}  {}", entry, comment_column - indent_, as_comment(comment)));
}

void ConfigText::names(std::string_view name, const std::vector<std::string>& items) {
    std::string start = fmt::format("{}: [", name);
    std::string row;
    for (const std::string& item : items) {
        const std::string entry = yaml_string(item) + (&item == &items.back() ? "]" : ",");
        if (!row.empty() && indent_ + start.size() + row.size() + entry.size() >= line_width) {
            line(start + row);
            start.assign(start.size(), ' ');
            row.clear();
        }
        row += (row.empty() ? "" : " ") + entry;
    }
    line(start + row);
}

void ConfigText::comment_line(std::string_view text) {
    line(as_comment(text));
}

void ConfigText::comment(std::string_view text) {
    while (!text.empty()) {
        const std::size_t room = line_width - indent_ - 2;
        std::size_t end = text.size() > room ? text.rfind(' ', room) : text.size();
        if (end == std::string_view::npos) end = std::min(text.find(' '), text.size());
        comment_line(text.substr(0, end));
        text.remove_prefix(std::min(end + 1, text.size()));
    }
}

}  // namespace espalier
