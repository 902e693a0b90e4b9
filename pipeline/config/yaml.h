// YAML as a plain tree in which every value knows where it was written. Anchors and merge keys are
// expanded into copies, so a change to one place never shows in another.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace espalier {

/// The deepest that lists and maps may nest.
inline constexpr std::size_t max_yaml_depth = 32;

/// A file, or a flag on the command line.
struct YamlSource {
    std::string name;
    /// Where its relative paths start. Empty means the working directory.
    std::filesystem::path folder;
    bool is_flag = false;
};

struct Yaml {
    enum class Kind { null, scalar, list, map };

    Kind kind = Kind::null;
    std::string text;
    bool quoted = false;
    /// A list's items, or a map's entries in their written order.
    std::vector<Yaml> items;
    /// Its key, in a map. An item of a list has the list's key, for messages.
    std::string key;
    std::shared_ptr<const YamlSource> source;
    /// Counts from 1. In a map, it is the line of the key.
    int line = 1;

    /// The entry of a map with that key, or nullptr.
    const Yaml* find(std::string_view wanted) const;

    /// "run.yaml:19", or "--set KEY".
    std::string place() const;

    template <class... Args>
    InputError error(fmt::format_string<Args...> format, Args&&... args) const {
        return InputError("{}: {}", place(), fmt::format(format, std::forward<Args>(args)...));
    }
};

/// Puts `value` under `key`, and tells the items of a list so.
void set_key(Yaml& value, const std::string& key);

/// For messages: "'abc'", shortened if need be; "a list"; "a section"; or "empty".
std::string describe_value(const Yaml& value);

/// For `what`, a key or a value at `place`, which is in some older encoding such as Windows-1252.
InputError not_utf8(const Yaml& place, std::string_view what);

/// Takes one document, in UTF-8, UTF-16 or UTF-32. Throws InputError on bad syntax, a repeated key,
/// or more nesting or expansion than any config needs.
Yaml parse_yaml(std::string_view bytes, const YamlSource& source);

/// Writes a map in block style, with each list of scalars on one line. A scalar that is not
/// `quoted` must need no quotes.
std::string format_yaml(const Yaml& map);

}  // namespace espalier
