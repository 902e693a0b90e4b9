#include "pipeline/config/overrides.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "pipeline/config/sections.h"
#include "pipeline/config/text.h"

namespace espalier {
namespace {

using Kind = Yaml::Kind;

/// One level of a dotted key: an index into `items`, which is their count for a new one, and the
/// characters of the key that say so.
struct Step {
    std::size_t index;
    std::string_view text;
};

std::string_view first_part(std::string_view key) {
    return key.substr(0, key.find('.'));
}

std::optional<std::size_t> parse_index(std::string_view text) {
    std::size_t index = 0;
    const char* end = text.data() + text.size();
    const auto parsed = std::from_chars(text.data(), end, index);
    return parsed.ec == std::errc{} && parsed.ptr == end ? std::optional(index) : std::nullopt;
}

Step step_into_list(const Yaml& list, std::string_view key, const Yaml& flag) {
    // A name may hold dots, so the longest one that fits wins.
    std::optional<Step> named;
    std::vector<std::string> choices;
    for (std::size_t i = 0; list.key == "stages" && i < list.items.size(); ++i) {
        const std::string name = stage_name(list.items[i], i);
        const bool fits = key == name || key.starts_with(name + ".");
        if (fits && (!named || name.size() > named->text.size())) {
            named = {i, key.substr(0, name.size())};
        }
        choices.push_back(excerpt(name));
    }
    if (named) return *named;

    const std::string_view part = first_part(key);
    const std::optional<std::size_t> index = parse_index(part);
    if (index && *index <= list.items.size()) return {*index, part};
    choices.push_back(fmt::format("an index from 0; {} adds an item", list.items.size()));
    throw flag.error("{} has no item {}\n  use {}", list.key, excerpt(part),
                     fmt::join(choices, " or "));
}

Step step_into_map(const Yaml& map, std::string_view key) {
    const std::string_view part = first_part(key);
    const auto found = std::ranges::find(map.items, part, &Yaml::key);
    return {static_cast<std::size_t>(found - map.items.begin()), part};
}

/// Turns a missing value, or the short form of a list or a layer, into one that has `part` inside.
void open_up(Yaml& parent, std::string_view part, const Yaml& flag) {
    const bool is_list = parse_index(part) ? parent.key != "classes" : parent.key == "stages";
    if (parent.kind == Kind::scalar && is_list) {
        parent.items.push_back(Yaml(parent));
    } else if (parent.kind == Kind::scalar && parent.text != part) {
        throw flag.error("{} is {}, which has no keys inside it", parent.key,
                         describe_value(parent));
    }
    parent.kind = is_list ? Kind::list : Kind::map;
    parent.text.clear();
}

void assign(Yaml& parent, std::string_view key, Yaml value) {
    if (first_part(key).empty() && parent.key != "stages") {
        throw value.error("the key has an empty part\n  write it like stages.prune.epochs");
    }
    if (parent.kind == Kind::null || parent.kind == Kind::scalar) {
        open_up(parent, first_part(key), value);
    }
    const bool in_list = parent.kind == Kind::list;
    const Step step = in_list ? step_into_list(parent, key, value) : step_into_map(parent, key);
    if (step.index == parent.items.size()) {
        parent.items.push_back(
            {.key = in_list ? parent.key : std::string(step.text), .source = value.source});
    }
    Yaml& child = parent.items[step.index];
    const bool removes = value.kind == Kind::null;
    // Removing a key makes no sections on the way to it.
    if (step.text.size() < key.size() && !(removes && child.kind == Kind::null)) {
        assign(child, key.substr(step.text.size() + 1), std::move(value));
    } else if (removes && in_list) {
        parent.items.erase(parent.items.begin() + step.index);
    } else {
        // A null stays in the tree, where it reads as left out, so that a misspelt key is found.
        set_key(value, child.key);
        child = std::move(value);
    }
}

}  // namespace

void apply_override(Yaml& config, std::string_view assignment) {
    const std::size_t equals = assignment.find('=');
    std::string_view key = assignment.substr(0, equals);
    key = key.substr(0, key.find_last_not_of(' ') + 1);
    const YamlSource source{.name = fmt::format("--set {}", key), .is_flag = true};
    if (equals == std::string_view::npos || key.empty()) {
        throw InputError("--set {}: is not KEY=VALUE\n  write it like --set stages.prune.epochs=2",
                         assignment);
    }
    if (std::ranges::count(key, '.') >= static_cast<std::ptrdiff_t>(max_yaml_depth)) {
        throw InputError("{}: is nested over the limit of {} levels", source.name, max_yaml_depth);
    }
    const std::string_view text = assignment.substr(equals + 1);
    // An unset shell variable must not pass for a request to remove the key.
    if (text.find_first_not_of(" \t\r\n") == std::string_view::npos) {
        throw InputError("{}: has no value\n  give one, or null to remove the key", source.name);
    }
    assign(config, key, parse_yaml(text, source));
}

}  // namespace espalier
