#include "pipeline/config/data_keys.h"

#include <algorithm>
#include <set>

#include "pipeline/config/text.h"

namespace espalier {
namespace {

constexpr std::string_view sorted_word = "sorted";

/// {0:0} is a key with no value, and is left to `number_map` to explain.
bool has_name_as_key(const Yaml& entry) {
    const std::string_view letters =
        entry.kind == Yaml::Kind::null ? "0123456789+-._: " : "0123456789+-.";
    return entry.key.find_first_not_of(letters) != std::string::npos ||
           entry.key.find('-', 1) != std::string::npos;
}

ValueType<std::map<std::int64_t, std::int64_t>> numbered_classes() {
    return number_map(whole_number(-max_count), whole_number(0));
}

/// [cat, dog] is {cat: 0, dog: 1}.
Yaml list_as_map(Yaml list) {
    list.kind = Yaml::Kind::map;
    std::set<std::string> names;
    for (Yaml& item : list.items) {
        const std::string name = name_text().read(item);
        if (!names.insert(name).second)
            throw item.error("{} has {} twice\n  remove one of them", list.key, excerpt(name));
        item.key = name;
        item.text = std::to_string(names.size() - 1);
        item.quoted = false;
    }
    return list;
}

void read_classes(const Yaml& yaml, DataSettings& data) {
    if (yaml.kind == Yaml::Kind::scalar && lower_case(yaml.text) == sorted_word) {
        data.sorted_classes = true;
    } else if (yaml.kind == Yaml::Kind::list) {
        read_classes(list_as_map(yaml), data);
    } else if (yaml.kind != Yaml::Kind::map) {
        throw yaml.error(
            "{} is {}, and must be a map, a list of names, or sorted\n"
            "  write it like {{0: 0, 255: 1}} for masks, or {{cat: 0, dog: 1}} for folders",
            yaml.key, describe_value(yaml));
    } else if (std::ranges::none_of(yaml.items, has_name_as_key)) {
        data.classes = numbered_classes().read(yaml);
    } else {
        for (Yaml entry : yaml.items) {
            const std::string name = entry.key;
            entry.key = fmt::format("{}.{}", yaml.key, name);
            if (entry.kind != Yaml::Kind::null)
                data.named_classes[name] = whole_number(0).read(entry);
        }
    }
}

Yaml write_classes(const DataSettings& data) {
    if (data.sorted_classes) return {.kind = Yaml::Kind::scalar, .text = std::string(sorted_word)};
    Yaml yaml = numbered_classes().write(data.classes);
    for (const auto& [name, number] : data.named_classes)
        yaml.items.emplace_back(whole_number(0).write(number)).key = quote(name);
    return yaml;
}

}  // namespace

ValueType<DataFormat> data_format() {
    const ValueType<DataFormat> named = one_of(data_format_names);
    return {[=](const Yaml& yaml) {
                return lower_case(yaml.text) == "npz" ? DataFormat::npy : named.read(yaml);
            },
            named.write};
}

void classes_key(Fields& fields, DataSettings& data) {
    // The key fills one of three fields, so its value is the whole section.
    std::optional<DataSettings> given;
    if (!data.classes.empty() || !data.named_classes.empty() || data.sorted_classes) given = data;
    const auto read = [&](const Yaml& yaml) {
        read_classes(yaml, data);
        return data;
    };
    fields.optional("classes", given, ValueType<DataSettings>{read, write_classes});
}

}  // namespace espalier
