#include "pipeline/config/fields.h"

#include <fmt/format.h>

#include <algorithm>

#include "pipeline/config/text.h"

namespace espalier {
namespace {

/// Inside braces, YAML reads `lr:0.1` as a key, and `lr: 0,1` as `lr: 0` and a key.
std::string remedy_for(const std::string& key, const std::vector<std::string>& known) {
    if (key.find_first_of(":=") != std::string::npos) {
        return "put a colon and a space between a key and its value";
    }
    if (key.find_first_of("0123456789") == 0) {
        return "write a number with no commas, like 1000.5, and a list in brackets, like [1, 2]";
    }
    return fmt::format("the nearest known key is '{}'", nearest_word(key, known));
}

}  // namespace

Fields::Fields(const Yaml& section) : input_(&section) {
    if (section.kind != Yaml::Kind::map && section.kind != Yaml::Kind::null) {
        throw section.error("{} is {}, and must be a section of `key: value` pairs", section.key,
                            describe_value(section));
    }
}

void Fields::only_if(bool applies, std::string_view condition,
                     const std::function<void()>& list_keys) {
    const std::string_view outer = unmet_condition_;
    if (!applies && outer.empty()) unmet_condition_ = condition;
    list_keys();
    unmet_condition_ = outer;
}

bool Fields::either(std::string_view first, std::string_view second, bool first_is_set) {
    if (input_ == nullptr) return first_is_set;
    const Yaml* one = visit(first);
    const Yaml* other = visit(second);
    if (!unmet_condition_.empty()) return first_is_set;
    if (one != nullptr && other != nullptr && one->source->is_flag != other->source->is_flag) {
        return one->source->is_flag;
    }
    check(one != nullptr || other != nullptr, first,
          fmt::format("{} needs the key '{}' or '{}'", input_->key, first, second));
    check(one == nullptr || other == nullptr, second,
          fmt::format("{} and {} are both given\n  remove one of them", first, second));
    return one != nullptr;
}

bool Fields::gives_way(std::string_view key, std::string_view rival) {
    if (input_ == nullptr) return false;
    const Yaml* own = find_given(key);
    const Yaml* other = find_given(rival);
    if (own == nullptr || other == nullptr || own->source->is_flag || !other->source->is_flag)
        return false;
    known_.emplace_back(key);
    return true;
}

void Fields::check(bool holds, std::string_view key, std::string_view message) {
    if (holds || input_ == nullptr || !fault_.empty()) return;
    const Yaml* entry = input_->find(key);
    fault_ = fmt::format("{}: {}", (entry != nullptr ? entry : input_)->place(), message);
}

void Fields::finish() const {
    for (const Yaml& entry : input_->items) {
        if (std::ranges::find(known_, entry.key) != known_.end()) continue;
        throw entry.error("unknown key {} in {}\n  {}\n  the keys here are {}", excerpt(entry.key),
                          input_->key, remedy_for(entry.key, known_), fmt::join(known_, ", "));
    }
    if (!fault_.empty()) throw InputError("{}", fault_);
}

const Yaml* Fields::find_given(std::string_view key) const {
    const Yaml* entry = input_->find(key);
    return entry != nullptr && entry->kind != Yaml::Kind::null ? entry : nullptr;
}

const Yaml* Fields::visit(std::string_view key) {
    if (input_ == nullptr) return nullptr;
    if (std::ranges::find(known_, key) == known_.end()) known_.emplace_back(key);
    const Yaml* given = find_given(key);
    if (given == nullptr || unmet_condition_.empty()) return given;
    check(false, key,
          fmt::format("{} applies only with {}\n  remove it, or set it to null", key,
                      unmet_condition_));
    return nullptr;
}

void Fields::require(std::string_view key) {
    if (input_ == nullptr || !unmet_condition_.empty() || find_given(key) != nullptr) return;
    check(false, key, fmt::format("{} needs a value for the key '{}'", input_->key, key));
}

void Fields::put(std::string_view key, Yaml value) {
    value.key = key;
    output_.items.push_back(std::move(value));
}

}  // namespace espalier
