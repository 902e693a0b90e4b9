#include "formats/onnx/refusal.h"

#include <algorithm>
#include <cctype>

#include "base/error.h"

namespace espalier::onnx_format {
namespace {

std::string shell_word(const std::string& text) {
    const auto is_safe = [](unsigned char letter) {
        return std::isalnum(letter) != 0 ||
               std::string_view("_-./:").find(letter) != std::string::npos;
    };
    if (std::ranges::all_of(text, is_safe)) return text;
    std::string quoted = "'";
    for (const char letter : text) quoted += letter == '\'' ? "'\\''" : std::string{letter};
    return quoted + "'";
}

std::string yaml_string(const std::string& text) {
    std::string quoted = "\"";
    for (const unsigned char letter : text) {
        if (letter == '"' || letter == '\\') quoted += '\\';
        quoted += letter < ' ' ? fmt::format("\\x{:02x}", letter) : std::string(1, letter);
    }
    return quoted + '"';
}

std::string advice(const std::vector<std::string>& cut) {
    if (cut.empty()) return "export it without them";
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

}  // namespace

void Refusal::note(const std::string& what, const std::string& place) {
    Uses& uses = uses_[what];
    if (uses.count++ == 0) uses.first = place;
}

void Refusal::raise(const std::vector<std::string>& cut) const {
    std::string lines;
    for (const auto& [what, uses] : uses_) {
        lines += fmt::format("\n  {}: '{}'", what, uses.first);
        if (uses.count > 1) lines += fmt::format(" and {} more", uses.count - 1);
    }
    throw InputError(
        "it has layers that are not supported{}{}\n  {}\n"
        "  docs/onnx.md lists the operators that can be read",
        lines, hints_, advice(cut));
}

}  // namespace espalier::onnx_format
