#include "data/class_names.h"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <memory>
#include <new>

#include "base/text.h"

namespace espalier {
namespace {

/// A message lists no more.
constexpr std::size_t most_names_shown = 24;

const utf8proc_uint8_t* code_units(std::string_view text) {
    return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

/// macOS stores é as e and an accent, and a folder's name cannot hold the slash of "T-shirt/top".
std::string loose_name(const std::string& name) {
    if (const auto number = number_named(name)) return std::to_string(*number);
    const std::string sound = recordable_name(name);
    const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> folded(
        utf8proc_NFKC_Casefold(code_units(sound)), std::free);
    if (!folded) throw std::bad_alloc();
    std::string loose(reinterpret_cast<const char*>(folded.get()));
    std::ranges::replace_if(
        loose, [](char letter) { return letter == '_' || letter == '-' || letter == '/'; }, ' ');
    return loose;
}

using NameIndex = std::multimap<std::string, std::size_t>;

std::optional<std::size_t> only_place(const NameIndex& index, const std::string& name) {
    return index.count(name) == 1 ? std::optional(index.find(name)->second) : std::nullopt;
}

std::string single_quoted(std::string_view text) {
    std::string quoted = "'";
    for (const char letter : text) quoted.append(letter == '\'' ? 2 : 1, letter);
    return quoted + "'";
}

}  // namespace

std::string join_class_names(const std::vector<std::string>& names) {
    std::vector<std::string> lines(names.size());
    std::ranges::transform(names, lines.begin(), recordable_name);
    return fmt::to_string(fmt::join(lines, "\n"));
}

std::vector<std::string> split_class_names(std::string_view text) {
    std::vector<std::string> names;
    while (!text.empty()) {
        std::string_view line = text.substr(0, text.find('\n'));
        text.remove_prefix(std::min(line.size() + 1, text.size()));
        if (line.ends_with('\r')) line.remove_suffix(1);
        names.emplace_back(line);
    }
    return names;
}

std::string recordable_name(std::string_view name) {
    std::string line;
    while (!name.empty()) {
        utf8proc_int32_t code = 0;
        const utf8proc_ssize_t length = utf8proc_iterate(code_units(name), std::ssize(name), &code);
        const bool plain = length > 0 && code >= ' ' && code != 0x7f;
        line += plain ? std::string(name.substr(0, length))
                      : fmt::format("\\x{:02x}", static_cast<unsigned char>(name[0]));
        name.remove_prefix(plain ? length : 1);
    }
    return line;
}

std::vector<std::optional<std::size_t>> match_names(const std::vector<std::string>& names,
                                                    const std::vector<std::string>& known) {
    NameIndex exact;
    NameIndex loose;
    NameIndex rivals;
    for (std::size_t i = 0; i < known.size(); ++i) {
        exact.emplace(recordable_name(known[i]), i);
        loose.emplace(loose_name(known[i]), i);
    }
    for (std::size_t i = 0; i < names.size(); ++i) rivals.emplace(loose_name(names[i]), i);
    std::vector<std::optional<std::size_t>> places;
    for (const std::string& name : names) {
        auto place = only_place(exact, recordable_name(name));
        if (!place && only_place(rivals, loose_name(name)))
            place = only_place(loose, loose_name(name));
        places.push_back(place);
    }
    return places;
}

std::optional<std::int64_t> number_named(std::string_view name) {
    std::int64_t number = 0;
    const char* end = name.data() + name.size();
    const auto parsed = std::from_chars(name.data(), end, number);
    if (parsed.ec != std::errc{} || parsed.ptr != end || name[0] == '-') return std::nullopt;
    return number;
}

std::vector<std::string> renamed_classes(const ModelClasses& model,
                                         const std::map<std::string, std::int64_t>& given) {
    std::map<std::int64_t, std::vector<std::string>> by_class;
    for (const auto& [name, number] : given) {
        if (model.count && model.has(number)) by_class[number].push_back(name);
    }
    std::vector<std::string> names = model.names;
    for (std::string& name : names) {
        if (given.contains(name)) name.clear();
    }
    for (const auto& [number, sharing] : by_class) {
        names.resize(std::max<std::size_t>(names.size(), number + 1));
        names[number] = fmt::to_string(fmt::join(sharing, "+"));
    }
    return names;
}

std::string some_names(const std::vector<std::string>& names) {
    return list_briefly(names, most_names_shown);
}

std::string classes_setting(const std::vector<std::string>& names,
                            const std::vector<std::string>& numbers) {
    std::vector<std::string> entries;
    entries.reserve(most_names_shown + 1);
    for (std::size_t i = 0; i < std::min(names.size(), most_names_shown); ++i) {
        entries.push_back(fmt::format(
            "{}: {}", number_named(names[i]) ? names[i] : single_quoted(recordable_name(names[i])),
            numbers[i]));
    }
    if (entries.size() < names.size()) entries.emplace_back("...");
    return fmt::format("data.classes: {{{}}}", fmt::join(entries, ", "));
}

}  // namespace espalier
