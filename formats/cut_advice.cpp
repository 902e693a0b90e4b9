#include "formats/cut_advice.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"

namespace espalier {
namespace {

std::string shell_word(const std::string& text) {
    const auto is_safe = [](unsigned char letter) {
        return std::isalnum(letter) != 0 ||
               std::string_view("_-./:").find(letter) != std::string::npos;
    };
    return std::ranges::all_of(text, is_safe) ? text : shell_quote(text);
}

std::string yaml_string(const std::string& text) {
    std::string quoted = "\"";
    for (const unsigned char letter : text) {
        if (letter == '"' || letter == '\\') quoted += '\\';
        quoted += letter < ' ' ? fmt::format("\\x{:02x}", letter) : std::string(1, letter);
    }
    return quoted + '"';
}

}  // namespace

std::string cut_advice(const std::vector<std::string>& cut) {
    std::string flags;
    std::string list;
    for (const std::string& name : cut) {
        flags += fmt::format(" --outputs{}{}", name.starts_with('-') ? '=' : ' ', shell_word(name));
        list += (list.empty() ? "" : ", ") + yaml_string(name);
    }
    return fmt::format(
        "to cut the model before them, add{}\n  or in a config set model.outputs: [{}]", flags,
        list);
}

}  // namespace espalier
