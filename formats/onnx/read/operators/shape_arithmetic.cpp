// Reads the operators that serve arithmetic on constants and shapes. Few of them can be layers too.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "formats/onnx/read/node_reader.h"
#include "graph/operators/axes.h"

namespace espalier::onnx_format {
namespace {

/// Values of TensorProto.DataType.
enum ElementType : std::int64_t { float32 = 1, int32 = 6, int64 = 7, boolean = 9, float64 = 11 };

Numbers product(const Numbers& numbers, const Shape& shape) {
    Numbers result = repeated(shape, literal(1), numbers.integers);
    for (const Number& factor : numbers.values)
        result = combined(result, {shape, {factor}}, std::multiplies{});
    return result;
}

void read_shape(NodeReader& node) {
    const Numbers sizes = sizes_of(node.shape(0));
    const std::int64_t rank = std::ssize(sizes.values);
    const auto place = [&](std::int64_t axis) {
        return sizes.values.begin() +
               std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
    };
    const auto start = place(node.integer("start", 0));
    const auto end = std::max(start, place(node.integer("end", rank)));
    node.set({{end - start}, {start, end}});
}

void read_size(NodeReader& node) {
    node.set(product(sizes_of(node.shape(0)), {}));
}

void read_reduce_prod(NodeReader& node) {
    const Numbers list = node.numbers(0);
    if (list.shape.size() != 1) throw Unsupported("of more than a list");
    node.set(product(list, node.flag("keepdims", true) ? Shape{1} : Shape{}));
}

void cast_to(NodeReader& node, std::int64_t type) {
    if (type == float32) return node.pass_on_as_floats();
    if (type == int64 && node.holds_integers(0)) return node.add(Identity{}, {node.input(0)});
    const Numbers numbers = node.numbers(0);
    if (type == boolean) return node.set(mapped(numbers, true, [](double x) { return x != 0; }));
    if (type != int32 && type != int64 && type != float64) throw Unsupported("to type {}", type);
    node.set(mapped(numbers, type != float64, std::identity{}));
}

void read_cast(NodeReader& node) {
    cast_to(node, node.integer("to", 0));
}

void read_cast_like(NodeReader& node) {
    cast_to(node, node.is_constant(1) && node.numbers(1).integers ? int64 : float32);
}

template <auto function>
void read_mapping(NodeReader& node) {
    const Numbers numbers = node.numbers(0);
    node.set(mapped(numbers, numbers.integers, function));
}

template <class Comparison>
void read_comparison(NodeReader& node) {
    const Numbers left = node.numbers(0);
    Numbers result = combined(left, node.numbers(1), Comparison{});
    result.integers = true;
    node.set(std::move(result));
}

void read_mod(NodeReader& node) {
    const bool sign_of_dividend = node.flag("fmod");
    const Numbers dividend = node.numbers(0);
    node.set(combined(dividend, node.numbers(1), [&](double a, double b) {
        return sign_of_dividend ? std::fmod(a, b) : a - b * std::floor(a / b);
    }));
}

void read_where(NodeReader& node) {
    const Numbers condition = node.numbers(0);
    const auto where = [&](int input, bool wanted) {
        return combined(node.numbers(input), condition, [&](double value, double holds) {
            return (holds != 0) == wanted ? value : 0;
        });
    };
    const Numbers chosen = where(1, true);
    node.set(combined(chosen, where(2, false), std::plus{}));
}

void read_constant_of_shape(NodeReader& node) {
    const Numbers value = node.tensor("value", repeated({}, literal(0), false));
    if (value.values.size() != 1) throw InputError("its value is not one number");
    const Shape shape = node.integers(0, "");
    if (value.integers || std::ranges::count(shape, 0) > 0) {
        node.set(repeated(shape, value.values[0], value.integers));
    } else {
        node.set_filled(shape, as_floats(value).values[0]);
    }
}

void read_range(NodeReader& node) {
    bool integers = true;
    const auto scalar = [&](int index) {
        const Numbers numbers = node.settled_numbers(index);
        if (numbers.values.size() != 1) throw InputError("its input {} is not one number", index);
        integers = numbers.integers;
        return numbers.values[0].at[own_probe];
    };
    const double start = scalar(0);
    const double limit = scalar(1);
    const double step = scalar(2);
    const std::int64_t count = to_integer(std::max(0.0, std::ceil((limit - start) / step)));
    Numbers range = repeated({count}, {}, integers);
    for (std::int64_t i = 0; i < count; ++i)
        range.values[i] = literal(start + static_cast<double>(i) * step);
    node.set(mapped(std::move(range), integers, std::identity{}));
}

void read_cumulative_sum(NodeReader& node) {
    Numbers sums = node.settled_numbers(0);
    const Shape axes = node.integers(1, "");
    if (axes.size() != 1) throw InputError("its axis is not one number");
    const std::size_t axis = axis_index(axes[0], std::ssize(sums.shape));
    const std::int64_t step =
        std::reduce(sums.shape.begin() + static_cast<std::ptrdiff_t>(axis) + 1, sums.shape.end(),
                    std::int64_t{1}, std::multiplies{});
    for (std::int64_t i = 0; i < std::ssize(sums.values); ++i) {
        if (i / step % sums.shape[axis] == 0) continue;
        sums.values[i] =
            literal(sums.values[i].at[own_probe] + sums.values[i - step].at[own_probe]);
    }
    node.set(std::move(sums));
}

constexpr auto absolute = [](double x) { return std::abs(x); };
constexpr auto round_up = [](double x) { return std::ceil(x); };
constexpr auto round_down = [](double x) { return std::floor(x); };
constexpr auto reciprocal = [](double x) { return 1 / x; };
constexpr auto sine = [](double x) { return std::sin(x); };
constexpr auto cosine = [](double x) { return std::cos(x); };

template <auto of_constant, Unary::Function function>
void read_function(NodeReader& node) {
    if (node.is_constant(0)) return read_mapping<of_constant>(node);
    node.add(Unary{function}, {node.input(0)});
}

void read_neg(NodeReader& node) {
    if (node.is_constant(0)) return read_mapping<std::negate<>{}>(node);
    node.add(Binary{Binary::mul}, {node.input(0), node.invent("sign", {{}, {-1}})});
}

void read_reciprocal(NodeReader& node) {
    if (node.is_constant(0)) return read_mapping<reciprocal>(node);
    node.add(Binary{Binary::div}, {node.invent("one", {{}, {1}}), node.input(0)});
}

}  // namespace

std::vector<OperatorReader> shape_arithmetic_readers() {
    return {
        {"Abs", read_function<absolute, Unary::abs>, 1},
        {"Cast", read_cast, 1, {"saturate", "to"}},
        {"CastLike", read_cast_like, 2, {"saturate"}},
        {"Ceil", read_mapping<round_up>, 1},
        {"ConstantOfShape", read_constant_of_shape, 1, {"value"}},
        {"Cos", read_function<cosine, Unary::cos>, 1},
        {"CumSum", read_cumulative_sum, 2},
        {"Equal", read_comparison<std::equal_to<>>, 2},
        {"Floor", read_mapping<round_down>, 1},
        {"Greater", read_comparison<std::greater<>>, 2},
        {"Less", read_comparison<std::less<>>, 2},
        {"Mod", read_mod, 2, {"fmod"}},
        {"Neg", read_neg, 1},
        {"Not", read_mapping<std::logical_not<>{}>, 1},
        {"Range", read_range, 3},
        {"Reciprocal", read_reciprocal, 1},
        {"ReduceProd", read_reduce_prod, 2, {"axes", "keepdims"}},
        {"Shape", read_shape, 1, {"end", "start"}},
        {"Sin", read_function<sine, Unary::sin>, 1},
        {"Size", read_size, 1},
        {"Where", read_where, 3},
    };
}

}  // namespace espalier::onnx_format
