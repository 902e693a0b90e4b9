// Binds the keys of a section to the fields of a struct. One function lists a section's keys, and
// it runs both to read the section and to write it, so a new key is one new line.
#pragma once

#include <optional>

#include "pipeline/config/values.h"

namespace espalier {

class Fields {
public:
    /// For writing.
    Fields() = default;

    /// For reading `section`, which must be a map, or null for an empty one.
    explicit Fields(const Yaml& section);

    /// Left out or null, the key leaves `field` as it is.
    template <class Value>
    void optional(std::string_view key, Value& field, const ValueType<Value>& type) {
        if (const Yaml* given = visit(key)) field = type.read(*given);
        if (writes()) put(key, type.write(field));
    }

    template <class Value>
    void optional(std::string_view key, std::optional<Value>& field, const ValueType<Value>& type) {
        if (const Yaml* given = visit(key)) field = type.read(*given);
        if (writes() && field) put(key, type.write(*field));
    }

    template <class Value>
    void optional(std::string_view key, Value& field, const ValueType<Value>& type,
                  const Value& fallback) {
        if (input_ != nullptr) field = fallback;
        optional(key, field, type);
    }

    /// As `optional`, for a list or a map that is not written while it is empty.
    template <class Items>
    void if_any(std::string_view key, Items& field, const ValueType<Items>& type) {
        if (input_ != nullptr || !field.empty()) optional(key, field, type);
    }

    template <class Field, class Value>
    void required(std::string_view key, Field& field, const ValueType<Value>& type) {
        require(key);
        optional(key, field, type);
    }

    /// The keys that `list_keys` names are refused, and not written, unless `applies`. `condition`
    /// ends the sentence "KEY applies only with ...".
    void only_if(bool applies, std::string_view condition, const std::function<void()>& list_keys);

    /// Whether `first` is the one that is used, of two keys of which a section needs just one. A
    /// flag's choice replaces the file's. When writing, the answer is `first_is_set`.
    bool either(std::string_view first, std::string_view second, bool first_is_set);

    /// Whether the file gives `key` and a flag gives `rival`, which then replaces it.
    bool gives_way(std::string_view key, std::string_view rival);

    /// Unless `holds`, reports `message` at the place of `key`.
    void check(bool holds, std::string_view key, std::string_view message);

    /// Ends reading, and throws the first fault. Unknown keys go first, because a misspelt key
    /// causes other faults, such as a missing one.
    void finish() const;

    /// Ends writing.
    Yaml take_output() { return std::move(output_); }

private:
    bool writes() const { return input_ == nullptr && unmet_condition_.empty(); }
    const Yaml* find_given(std::string_view key) const;
    /// Makes `key` known, and returns its value if there is one to read.
    const Yaml* visit(std::string_view key);
    void require(std::string_view key);
    void put(std::string_view key, Yaml value);

    const Yaml* input_ = nullptr;
    Yaml output_{.kind = Yaml::Kind::map};
    std::vector<std::string> known_;
    std::string_view unmet_condition_;
    std::string fault_;
};

template <class Settings>
using KeyList = void (*)(Fields&, Settings&);

template <class Settings>
void read_section(const Yaml& yaml, KeyList<Settings> list_keys, Settings& settings) {
    Fields fields(yaml);
    list_keys(fields, settings);
    fields.finish();
}

template <class Settings>
ValueType<Settings> section(KeyList<Settings> list_keys) {
    return {[=](const Yaml& yaml) {
                Settings settings{};
                read_section(yaml, list_keys, settings);
                return settings;
            },
            [=](Settings settings) {
                Fields fields;
                list_keys(fields, settings);
                return fields.take_output();
            }};
}

}  // namespace espalier
