#include "pipeline/config/yaml.h"

#include <algorithm>

#include "pipeline/config/text.h"

namespace espalier {
namespace {

bool is_nested(const Yaml& value) {
    return value.kind == Yaml::Kind::map ? !value.items.empty()
                                         : std::ranges::any_of(value.items, is_nested);
}

std::string on_one_line(const Yaml& value) {
    if (value.kind == Yaml::Kind::null) return "null";
    if (value.kind == Yaml::Kind::map) return "{}";
    if (value.kind == Yaml::Kind::scalar) return value.quoted ? quote(value.text) : value.text;
    std::string line;
    for (const Yaml& item : value.items) line += (line.empty() ? "" : ", ") + on_one_line(item);
    return "[" + line + "]";
}

/// Starts where the caller has put the cursor, which is at column `indent`.
void append_block(const Yaml& block, std::size_t indent, std::string& text) {
    const bool is_map = block.kind == Yaml::Kind::map;
    for (const Yaml& item : block.items) {
        if (&item != &block.items.front()) text.append(indent, ' ');
        text += is_map ? item.key + ":" : "-";
        if (is_nested(item)) {
            text += is_map ? "\n" + std::string(indent + 2, ' ') : " ";
            append_block(item, indent + 2, text);
        } else {
            text += " " + on_one_line(item) + "\n";
        }
    }
}

}  // namespace

const Yaml* Yaml::find(std::string_view wanted) const {
    if (kind != Kind::map) return nullptr;
    const auto found = std::ranges::find(items, wanted, &Yaml::key);
    return found == items.end() ? nullptr : &*found;
}

std::string Yaml::place() const {
    return source->is_flag ? source->name : fmt::format("{}:{}", source->name, line);
}

void set_key(Yaml& value, const std::string& key) {
    value.key = key;
    if (value.kind != Yaml::Kind::list) return;
    for (Yaml& item : value.items) set_key(item, key);
}

std::string describe_value(const Yaml& value) {
    switch (value.kind) {
        case Yaml::Kind::scalar:
            return excerpt(value.text);
        case Yaml::Kind::list:
            return value.items.empty() ? "an empty list" : "a list";
        case Yaml::Kind::map:
            return "a section";
        case Yaml::Kind::null:
            break;
    }
    return "empty";
}

InputError not_utf8(const Yaml& place, std::string_view what) {
    return place.error("{} is not UTF-8 text\n  save the file as UTF-8", what);
}

std::string format_yaml(const Yaml& map) {
    std::string text;
    append_block(map, 0, text);
    return text;
}

}  // namespace espalier
