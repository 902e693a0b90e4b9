// Users' text: whether it is sound, and how to show it safely.
#pragma once

#include <string>
#include <string_view>

namespace espalier {

inline constexpr std::string_view no_break_space = "\u00a0";

bool is_utf8(std::string_view text);

bool is_control_character(char byte);

/// As a double-quoted YAML scalar.
std::string quote(std::string_view text);

/// For a message: in single quotes, on one line, and cut short if it is long.
std::string excerpt(std::string_view text);

}  // namespace espalier
