#include "formats/onnx/tag.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "formats/onnx/median.h"
#include "formats/onnx/packed.h"

namespace espalier::onnx_format {
namespace {

constexpr std::string_view tag_prefix = "espalier:";

/// Removes and returns what comes before the first `separator`, or all of `text`.
std::string_view take_until(std::string_view& text, char separator) {
    const std::string_view head = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(head.size() + 1, text.size()));
    return head;
}

std::string_view take_field(std::string_view& text, std::string_view key) {
    if (take_until(text, '=') != key) throw InputError("its tag has no '{}'", key);
    return take_until(text, ' ');
}

std::int64_t parse_integer(std::string_view text) {
    std::int64_t value = 0;
    const auto parsed = std::from_chars(text.data(), text.data() + text.size(), value);
    if (parsed.ec != std::errc{} || parsed.ptr != text.data() + text.size()) {
        throw InputError("'{}' is not a whole number", text);
    }
    return value;
}

void check_version(std::int64_t version) {
    if (version < 1 || version > newest_expansion_version) {
        throw InputError("its tag has version {}, which needs a newer Espalier", version);
    }
}

struct FormatTag {
    std::int64_t version;

    std::string operator()(const MedianPool& pool) const {
        const Window& window = pool.window;
        return fmt::format(
            "MedianPool/{} kernel={} stride={} dilation={} pad_begin={} pad_end={} border={} "
            "ties={}",
            version, format_integers(window.kernel), format_integers(window.stride),
            format_integers(window.dilation), format_integers(window.pad_begin),
            format_integers(window.pad_end), border_names.of(pool.border),
            ties_names.of(pool.ties));
    }

    std::string operator()(const GlobalMedianPool& pool) const {
        return fmt::format("GlobalMedianPool/{} ties={}", version, ties_names.of(pool.ties));
    }

    std::string operator()(const PackedWeight& weight) const {
        return fmt::format("PackedWeight/{} shape={}", version, format_integers(weight.shape));
    }
};

MedianPool take_median(std::string_view& text) {
    MedianPool pool;
    pool.window.kernel = parse_integers(take_field(text, "kernel"));
    pool.window.stride = parse_integers(take_field(text, "stride"));
    pool.window.dilation = parse_integers(take_field(text, "dilation"));
    pool.window.pad_begin = parse_integers(take_field(text, "pad_begin"));
    pool.window.pad_end = parse_integers(take_field(text, "pad_end"));
    pool.border = border_names.parse(take_field(text, "border"));
    pool.ties = ties_names.parse(take_field(text, "ties"));
    return pool;
}

struct Expand {
    Expansion operator()(const MedianPool& pool) const { return expand_median(pool); }
    Expansion operator()(const GlobalMedianPool&) const { return expand_global_median(); }
    Expansion operator()(const PackedWeight& weight) const { return expand_packed(weight.shape); }
};

}  // namespace

Expansion expand(const Tag& tag) {
    check_version(tag.version);
    return std::visit(Expand{}, tag.meaning);
}

std::optional<Operator> operator_of(const Tag& tag) {
    return std::visit(
        []<class Meaning>(const Meaning& meaning) -> std::optional<Operator> {
            if constexpr (Median<Meaning>) return meaning;
            return std::nullopt;
        },
        tag.meaning);
}

std::string format_tag(const Tag& tag) {
    return std::string(tag_prefix) + std::visit(FormatTag{tag.version}, tag.meaning);
}

bool is_tag(std::string_view text) {
    return text.starts_with(tag_prefix);
}

Tag parse_tag(std::string_view text) {
    text.remove_prefix(tag_prefix.size());
    const std::string_view kind = take_until(text, '/');
    Tag tag{.version = parse_integer(take_until(text, ' '))};
    check_version(tag.version);
    if (kind == "MedianPool") {
        tag.meaning = take_median(text);
    } else if (kind == "GlobalMedianPool") {
        tag.meaning = GlobalMedianPool{ties_names.parse(take_field(text, "ties"))};
    } else if (kind == "PackedWeight") {
        tag.meaning = PackedWeight{parse_integers(take_field(text, "shape"))};
    } else {
        throw InputError("its tag names '{}', which needs a newer Espalier", kind);
    }
    if (!text.empty()) throw InputError("its tag ends in the unknown '{}'", text);
    return tag;
}

std::string format_integers(const Shape& values) {
    return fmt::to_string(fmt::join(values, ","));
}

Shape parse_integers(std::string_view text) {
    Shape values;
    while (!text.empty()) values.push_back(parse_integer(take_until(text, ',')));
    return values;
}

}  // namespace espalier::onnx_format
