// Writes YAML a line at a time, with comments.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace espalier {

/// Users' text as a YAML value. Throws InputError if it is not UTF-8 or holds a control character.
std::string yaml_string(std::string_view text);

class ConfigText {
public:
    /// `value` is YAML, and empty where a section starts.
    void key(std::string_view name, std::string_view value = "", std::string_view comment = "");

    /// A list of users' names, on as many lines as it needs.
    void names(std::string_view name, const std::vector<std::string>& items);

    /// Whatever `text` holds, it stays a comment. The first wraps it, and the second does not.
    void comment(std::string_view text);
    void comment_line(std::string_view text);

    void blank_line() { text_ += '\n'; }

    /// The number of spaces before the lines that follow.
    void indent(std::size_t spaces) { indent_ = spaces; }

    const std::string& text() const { return text_; }

private:
    void line(std::string_view text);

    std::string text_;
    std::size_t indent_ = 0;
};

}  // namespace espalier
