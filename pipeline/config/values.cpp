#include "pipeline/config/values.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>

#include "base/environment.h"
#include "base/files.h"
#include "pipeline/config/text.h"

namespace espalier {
namespace {

namespace fs = std::filesystem;

Yaml scalar(std::string text, bool quoted = false) {
    return {.kind = Yaml::Kind::scalar, .text = std::move(text), .quoted = quoted};
}

InputError must_be(const Yaml& yaml, std::string_view wanted, std::string_view remedy = {}) {
    if (!is_utf8(yaml.text)) return not_utf8(yaml, yaml.key);
    return yaml.error("{} is {}, and must be {}{}{}", yaml.key, describe_value(yaml), wanted,
                      remedy.empty() ? "" : "\n  ", remedy);
}

/// `text` without the plus sign, underscores and outer spaces that `from_chars` refuses.
std::string bare_digits(std::string_view text) {
    text = text.substr(0, text.find_last_not_of(' ') + 1);
    text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
    if (text.starts_with('+')) text.remove_prefix(1);
    std::string digits(text);
    std::erase(digits, '_');
    return digits;
}

template <class Number, class... Base>
std::optional<Number> parse_all(std::string_view digits, Base... base) {
    Number value{};
    const char* end = digits.data() + digits.size();
    const auto parsed = std::from_chars(digits.data(), end, value, base...);
    return parsed.ec == std::errc{} && parsed.ptr == end ? std::optional(value) : std::nullopt;
}

/// NaN if `text` is not a number, so that it is in no range.
double parse_real(std::string_view text) {
    return parse_all<double>(bare_digits(text)).value_or(std::nan(""));
}

double parse_quantity(std::string_view text, bool allow_percent) {
    if (allow_percent && text.ends_with('%')) {
        // Dividing by 100 would round twice, and 99.9% would differ from 0.999.
        return parse_real(bare_digits(text.substr(0, text.size() - 1)) + "e-2");
    }
    const std::size_t slash = text.find('/');
    if (slash == std::string_view::npos) return parse_real(text);
    return parse_real(text.substr(0, slash)) / parse_real(text.substr(slash + 1));
}

std::string_view comma_remedy(const Yaml& yaml) {
    if (yaml.text.find(',') == std::string::npos) return {};
    return "write a number with no commas, like 1000.5, and a list in brackets, like [1, 2]";
}

double read_number(const Yaml& yaml, const Range& range) {
    const double value = parse_quantity(yaml.text, range.fraction);
    if (std::abs(value) <= std::numeric_limits<float>::max() && range.holds(value)) return value;
    std::string remedy(comma_remedy(yaml));
    if (range.fraction && value > 1 && range.holds(value / 100)) {
        remedy = fmt::format("write {:.10g} or {:.10g}%", value / 100, value);
    } else if (std::abs(value) > std::numeric_limits<float>::max()) {
        remedy = "it is beyond the range of float32";
    }
    throw must_be(yaml, fmt::format("a number {}", range.words), remedy);
}

/// The shortest text that reads back exactly. YAML 1.1 readers need a point before an exponent.
Yaml write_number(double value) {
    std::string text = fmt::format("{}", value);
    const std::size_t exponent = text.find('e');
    if (exponent != std::string::npos && text.find('.') == std::string::npos) {
        text.insert(exponent, ".0");
    }
    return scalar(text);
}

fs::path expand_home(const Yaml& yaml) {
    if (yaml.text != "~" && !yaml.text.starts_with("~/")) return yaml.text;
    const std::string home = environment("HOME");
    if (home.empty()) {
        throw yaml.error("{} starts with ~, and HOME is not set\n  write the whole path", yaml.key);
    }
    return home + yaml.text.substr(1);
}

fs::path read_path(const Yaml& yaml) {
    if (yaml.text.empty() || yaml.text.find('\0') != std::string::npos) {
        throw must_be(yaml, "a path");
    }
    std::error_code code;
    fs::path path = fs::absolute(yaml.source->folder / expand_home(yaml), code);
    if (code) throw yaml.error("cannot find the working directory: {}", code.message());
    // A file's name may be any bytes. Where no file has them, the config's encoding is at fault.
    if (!is_utf8(yaml.text) && !yaml.source->is_flag && !fs::exists(path, code))
        throw not_utf8(yaml, yaml.key);

    // Dropping "x/.." is wrong where x is a link, so the file system settles those. Other links
    // stay as written, and a path that cannot be followed is reported by whoever opens it.
    fs::path tidy;
    for (const fs::path& part : path) {
        if (part == "..") {
            const fs::path real = fs::canonical(tidy, code);
            tidy = (code ? tidy : real).parent_path();
        } else if (part != "." && !part.empty()) {
            tidy /= part;
        }
    }
    return tidy;
}

Shape read_shape(const Yaml& yaml, std::size_t least_axes) {
    constexpr std::size_t most_axes = 8;
    Shape shape;
    if (yaml.kind == Yaml::Kind::list) {
        shape = list_of(whole_number(1)).read(yaml);
    } else if (yaml.kind == Yaml::Kind::scalar) {
        shape = at_place(yaml.place(), [&] { return parse_shape(yaml.text); });
    }
    if (shape.size() < least_axes || shape.size() > most_axes) {
        throw must_be(yaml, fmt::format("a shape of {} to {} sizes", least_axes, most_axes),
                      "join the sizes of one shape with x, like 1x28x28");
    }
    at_place(yaml.place(), [&] { element_count(shape); });
    return shape;
}

}  // namespace

ValueType<std::int64_t> whole_number(std::int64_t least, std::int64_t most) {
    return {[=](const Yaml& yaml) {
                const double value = parse_real(yaml.text);
                if (value >= static_cast<double>(least) && value <= static_cast<double>(most) &&
                    value == std::floor(value)) {
                    return static_cast<std::int64_t>(value);
                }
                throw must_be(yaml, fmt::format("a whole number from {} to {}", least, most),
                              comma_remedy(yaml));
            },
            [](std::int64_t value) { return scalar(std::to_string(value)); }};
}

ValueType<std::uint64_t> seed_number() {
    return {[](const Yaml& yaml) {
                const std::string digits = lower_case(bare_digits(yaml.text));
                const bool hex = digits.starts_with("0x");
                const auto seed =
                    parse_all<std::uint64_t>(digits.substr(hex ? 2 : 0), hex ? 16 : 10);
                if (!seed) throw must_be(yaml, "a whole number from 0 to 2^64 - 1");
                return *seed;
            },
            [](std::uint64_t value) { return scalar(std::to_string(value)); }};
}

ValueType<double> number(const Range& range) {
    return {[=](const Yaml& yaml) { return read_number(yaml, range); }, write_number};
}

ValueType<bool> boolean() {
    return {[](const Yaml& yaml) {
                const std::string word = lower_case(yaml.text);
                if (word == "true" || word == "yes" || word == "on") return true;
                if (word == "false" || word == "no" || word == "off") return false;
                throw must_be(yaml, "true or false");
            },
            [](bool value) { return scalar(value ? "true" : "false"); }};
}

ValueType<std::int64_t> byte_count() {
    return {[](const Yaml& yaml) {
                return at_place(fmt::format("{}: {}", yaml.place(), yaml.key),
                                [&] { return parse_bytes(yaml.text); });
            },
            [](std::int64_t bytes) { return scalar(std::to_string(bytes)); }};
}

ValueType<std::string> name_text() {
    return {[](const Yaml& yaml) {
                if (yaml.text.empty()) throw must_be(yaml, "some text");
                if (!is_utf8(yaml.text)) throw not_utf8(yaml, yaml.key);
                return yaml.text;
            },
            [](const std::string& value) { return scalar(value, true); }};
}

ValueType<fs::path> file_path() {
    return {read_path, [](const fs::path& path) { return scalar(path.string(), true); }};
}

ValueType<Shape> tensor_shape(std::size_t least_axes) {
    return {[=](const Yaml& yaml) { return read_shape(yaml, least_axes); },
            list_of(whole_number(1)).write};
}

ValueType<std::map<std::int64_t, std::int64_t>> number_map(const ValueType<std::int64_t>& keys,
                                                           const ValueType<std::int64_t>& values) {
    using Map = std::map<std::int64_t, std::int64_t>;
    return {
        [=](const Yaml& yaml) {
            if (yaml.kind != Yaml::Kind::map)
                throw must_be(yaml, "a map of numbers", "write it like {0: 0, 255: 1}");
            Map map;
            for (Yaml entry : yaml.items) {
                const std::int64_t key = keys.read({.kind = Yaml::Kind::scalar,
                                                    .text = entry.key,
                                                    .key = "a key of " + yaml.key,
                                                    .source = entry.source,
                                                    .line = entry.line});
                entry.key = fmt::format("{}.{}", yaml.key, key);
                if (entry.kind != Yaml::Kind::null && !map.emplace(key, values.read(entry)).second)
                    throw entry.error("{} is given twice\n  remove one of them", entry.key);
            }
            return map;
        },
        [=](const Map& map) {
            Yaml yaml{.kind = Yaml::Kind::map};
            for (const auto& [key, value] : map)
                yaml.items.emplace_back(values.write(value)).key = keys.write(key).text;
            return yaml;
        }};
}

ValueType<std::size_t> word_index(const std::vector<std::string_view>& words) {
    return {[=](const Yaml& yaml) -> std::size_t {
                const auto found = std::ranges::find(words, lower_case(yaml.text));
                if (found != words.end()) return found - words.begin();
                throw must_be(yaml, fmt::format("one of: {}", fmt::join(words, ", ")));
            },
            [=](std::size_t index) { return scalar(std::string(words.at(index))); }};
}

std::vector<const Yaml*> list_items(const Yaml& yaml, std::size_t least, std::size_t most) {
    std::vector<const Yaml*> items;
    if (yaml.kind == Yaml::Kind::map) throw must_be(yaml, "a list", "start each item with a dash");
    if (yaml.kind == Yaml::Kind::scalar) items.push_back(&yaml);
    for (const Yaml& item : yaml.items) items.push_back(&item);
    if (items.size() < least) {
        throw yaml.error("{} needs at least {}, and has {}", yaml.key,
                         least == 1 ? "one item" : fmt::format("{} items", least), items.size());
    }
    if (items.size() > most) {
        throw yaml.error("{} takes at most {} items, and has {}", yaml.key, most, items.size());
    }
    return items;
}

bool has_repeats(std::vector<std::string> names) {
    std::ranges::sort(names);
    return std::ranges::adjacent_find(names) != names.end();
}

}  // namespace espalier
