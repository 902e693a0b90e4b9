// Tags: the text on an expansion's last node that says what the expansion stands for, such as
//   espalier:PackedWeight/1 shape=32,16,3,3
#pragma once

#include <optional>
#include <string>

#include "formats/onnx/expansion.h"
#include "graph/operators/operators.h"

namespace espalier::onnx_format {

struct PackedWeight {
    Shape shape;
};

/// A released expansion never changes. To improve one, raise this number, and let `expand` choose
/// between the old generator and the new.
inline constexpr std::int64_t newest_expansion_version = 1;

struct Tag {
    std::variant<MedianPool, GlobalMedianPool, PackedWeight> meaning;
    std::int64_t version = newest_expansion_version;
};

/// Throws InputError if the version is unknown or the attributes are not valid.
Expansion expand(const Tag& tag);

/// The operator that it stands for, unless it stands for a constant.
std::optional<Operator> operator_of(const Tag& tag);

std::string format_tag(const Tag& tag);

bool is_tag(std::string_view text);

/// Takes text that `is_tag`. Throws InputError if it is malformed.
Tag parse_tag(std::string_view text);

/// "3,3", and back. Parsing throws InputError.
std::string format_integers(const Shape& values);
Shape parse_integers(std::string_view text);

/// Before an input's name: the metadata key of the shape that the model was made with.
inline constexpr std::string_view input_shape_key = "espalier.input_shape:";

}  // namespace espalier::onnx_format
