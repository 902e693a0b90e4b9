// The types of value that a key can take, each with its checks and its written form.
#pragma once

#include <functional>
#include <limits>
#include <map>

#include "base/names.h"
#include "graph/tensor/tensor.h"
#include "pipeline/config/yaml.h"

namespace espalier {

/// `read` throws InputError at the value's place, and takes back whatever `write` gives.
template <class Value>
struct ValueType {
    std::function<Value(const Yaml&)> read;
    std::function<Yaml(const Value&)> write;
};

/// Every count fits 32 bits, so the product of two cannot overflow.
inline constexpr std::int64_t max_count = std::numeric_limits<std::int32_t>::max();

/// Takes 1000, 1_000 and 1e3.
ValueType<std::int64_t> whole_number(std::int64_t least, std::int64_t most = max_count);

/// Any 64 bits, in decimal or 0x form.
ValueType<std::uint64_t> seed_number();

struct Range {
    bool (*holds)(double value);
    /// Ends the sentence "it must be a number ...".
    std::string_view words;
    /// Takes 80% for 0.8, and suggests both to someone who wrote 80.
    bool fraction = false;
};

inline constexpr Range share{[](double x) { return x >= 0 && x <= 1; }, "from 0 to 1", true};
inline constexpr Range any_value{[](double) { return true; }, "like 0.5"};
inline constexpr Range positive{[](double x) { return x > 0; }, "above 0"};
inline constexpr Range duration{[](double x) { return x > 0 && x <= 86400; },
                                "of seconds, above 0 and at most 86400"};
inline constexpr Range not_negative{[](double x) { return x >= 0; }, "of 0 or more"};
inline constexpr Range fraction_below_one{[](double x) { return x >= 0 && x < 1; },
                                          "of 0 or more and below 1", true};
inline constexpr Range fraction_above_zero{[](double x) { return x > 0 && x <= 1; },
                                           "above 0 and at most 1", true};
inline constexpr Range proper_fraction{[](double x) { return x > 0 && x < 1; },
                                       "above 0 and below 1", true};

/// Takes 0.004, 4e-3 and 1/250, within the range of float32.
ValueType<double> number(const Range& range);

/// Takes 65536, 64kB and 2 GiB.
ValueType<std::int64_t> byte_count();

/// Takes true, yes, on and their opposites.
ValueType<bool> boolean();

/// Any UTF-8 that is not empty.
ValueType<std::string> name_text();

/// Made absolute, from the folder of the value's source or, after `~`, the home folder.
ValueType<std::filesystem::path> file_path();

/// Takes [1, 28, 28] and 1x28x28.
ValueType<Shape> tensor_shape(std::size_t least_axes);

/// Takes {0: 0, 255: 1}.
ValueType<std::map<std::int64_t, std::int64_t>> number_map(const ValueType<std::int64_t>& keys,
                                                           const ValueType<std::int64_t>& values);

/// One of `words`, in any letter case; the value is its index.
ValueType<std::size_t> word_index(const std::vector<std::string_view>& words);

/// `type`, with its values converted on the way in and out.
template <class Value, class Stored, class In, class Out>
ValueType<Value> converted(const ValueType<Stored>& type, In in, Out out) {
    return {[=](const Yaml& yaml) { return in(type.read(yaml)); },
            [=](const Value& value) { return type.write(out(value)); }};
}

template <class Enum, std::size_t Count>
ValueType<Enum> one_of(const Names<Enum, Count>& names) {
    return converted<Enum>(
        word_index({names.words.begin(), names.words.end()}),
        [](std::size_t index) { return static_cast<Enum>(index); },
        [](Enum value) { return static_cast<std::size_t>(value); });
}

/// The items of a list, or the one value that stands in its place. Throws InputError if there are
/// too few or too many.
std::vector<const Yaml*> list_items(const Yaml& yaml, std::size_t least = 0,
                                    std::size_t most = max_count);

bool has_repeats(std::vector<std::string> names);

template <class Item>
ValueType<std::vector<Item>> list_of(const ValueType<Item>& type, std::size_t least = 0,
                                     std::size_t most = max_count) {
    return {[=](const Yaml& yaml) {
                std::vector<Item> items;
                for (const Yaml* item : list_items(yaml, least, most)) {
                    items.push_back(type.read(*item));
                }
                return items;
            },
            [=](const std::vector<Item>& items) {
                Yaml list{.kind = Yaml::Kind::list};
                for (const Item& item : items) list.items.push_back(type.write(item));
                return list;
            }};
}

}  // namespace espalier
