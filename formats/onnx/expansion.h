// Expansions: standard operators that stand for something that ONNX lacks. They are plain data with
// no tensor names, which writing spells out and reading compares with a file's nodes.
// clang-tidy 14 mistakes the 0 in a defaulted <=> for a null pointer, hence the NOLINTs.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string_view>
#include <variant>
#include <vector>

#include "graph/tensor/tensor.h"

namespace espalier::onnx_format {

/// An input of the expansion as a whole.
struct Argument {
    std::size_t index;
    auto operator<=>(const Argument&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// The first output of an earlier step.
struct Result {
    std::size_t step;
    auto operator<=>(const Result&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// A small integer constant.
struct Literal {
    enum class Type { int64, int32 };

    std::vector<std::int64_t> values;
    Type type = Type::int64;
    bool scalar = false;

    Shape shape() const { return scalar ? Shape{} : Shape{std::ssize(values)}; }
    auto operator<=>(const Literal&) const = default;  // NOLINT(modernize-use-nullptr)
};

using Operand = std::variant<Argument, Result, Literal>;

/// One ONNX node.
struct Step {
    using Attribute = std::variant<std::int64_t, std::string_view>;

    std::string_view type;
    std::vector<Operand> inputs;
    std::map<std::string_view, Attribute> attributes;
    int outputs = 1;

    auto operator<=>(const Step&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// The last step makes the result, and depends on all the others.
using Expansion = std::vector<Step>;

class ExpansionBuilder {
public:
    /// A step equal to an earlier one is shared, not repeated.
    Operand add(const Step& step);

    /// The steps that `result` depends on.
    Expansion finish(Operand result);

private:
    std::vector<Step> steps_;
    std::map<Step, Result> known_;
};

}  // namespace espalier::onnx_format
