// The names of a model's classes: how it records them, and how a folder's name is matched to them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace espalier {

/// In `Graph::metadata`: a line for each class, in the model's order.
inline constexpr const char* class_names_key = "espalier.classes";

/// What a model says of its classes.
struct ModelClasses {
    /// Nothing if it is not a classifier of pictures or pixels.
    std::optional<std::int64_t> count;
    /// By class. There may be none, or fewer than `count`, and some may be empty.
    std::vector<std::string> names;
    /// Its weights have learnt nothing yet, so its classes have no meaning to keep.
    bool untrained = false;

    bool has(std::int64_t number) const { return !count || number < *count; }
};

/// To and from the value of `class_names_key`.
std::string join_class_names(const std::vector<std::string>& names);
std::vector<std::string> split_class_names(std::string_view text);

/// One line of UTF-8: control characters and other bytes become \xNN.
std::string recordable_name(std::string_view name);

/// For each of `names`, the one of `known` that it stands for. A name that is not there exactly may
/// differ in letter case, Unicode form, a number's leading zeros, and in which of " _-/" parts its
/// words, as long as that leaves no doubt.
std::vector<std::optional<std::size_t>> match_names(const std::vector<std::string>& names,
                                                    const std::vector<std::string>& known);

/// The value of a name that is all digits.
std::optional<std::int64_t> number_named(std::string_view name);

/// The model's names, with those of `given` in their classes' places. Names that share a class are
/// joined with +.
std::vector<std::string> renamed_classes(const ModelClasses& model,
                                         const std::map<std::string, std::int64_t>& given);

/// For messages: "a, b, c", or the first few and how many more.
std::string some_names(const std::vector<std::string>& names);

/// For remedies: "data.classes: {'a': 0, 'b': 1}", in which `numbers` are text, or may be "N".
std::string classes_setting(const std::vector<std::string>& names,
                            const std::vector<std::string>& numbers);

}  // namespace espalier
