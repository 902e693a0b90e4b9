#include "formats/onnx/read/numbers.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "formats/onnx/conventions.h"
#include "formats/onnx/limits.h"
#include "graph/operators/axes.h"
#include "graph/reference/functions.h"
#include "graph/reference/reference.h"
#include "graph/shapes.h"

namespace espalier::onnx_format {
namespace {

double rounded(double value, bool integers) {
    return integers ? std::trunc(value) : static_cast<float>(value);
}

/// Runs `op` on the places of the values, and fetches them. `extra` is a last input for it.
Numbers moved(const Operator& op, const std::vector<Numbers>& inputs,
              const Tensor* extra = nullptr) {
    static_assert(number_limit.most <= 1 << 24, "a float must hold each place exactly");
    std::vector<Number> pool;
    std::vector<Tensor> places;
    for (const Numbers& input : inputs) {
        std::vector<float>& values = places.emplace_back(filled(input.shape, 0)).values;
        std::iota(values.begin(), values.end(), static_cast<float>(pool.size()));
        pool.insert(pool.end(), input.values.begin(), input.values.end());
    }
    std::vector<const Tensor*> operands;
    operands.reserve(places.size());
    for (const Tensor& tensor : places) operands.push_back(&tensor);
    if (extra != nullptr) operands.push_back(extra);

    const Tensor sources = run_reference(op, operands);
    Numbers result{sources.shape, {}, inputs[0].integers};
    for (const float place : sources.values)
        result.values.push_back(pool[static_cast<std::size_t>(place)]);
    return result;
}

}  // namespace

Number literal(double value) {
    Number number;
    number.at.fill(value);
    return number;
}

std::int64_t to_integer(double value) {
    if (std::isnan(value)) return 0;
    if (value >= 0x1p63) return std::numeric_limits<std::int64_t>::max();
    return static_cast<std::int64_t>(std::max(value, -0x1p63));
}

Shape Numbers::integers_at(std::size_t probe) const {
    Shape list;
    for (const Number& number : values) list.push_back(to_integer(number.at[probe]));
    return list;
}

Tensor as_floats(const Numbers& numbers) {
    Tensor tensor{numbers.shape, {}};
    for (const Number& number : numbers.values)
        tensor.values.push_back(static_cast<float>(number.at[own_probe]));
    return tensor;
}

Numbers repeated(const Shape& shape, const Number& value, bool integers) {
    rank_limit.check(std::ssize(shape));
    const std::int64_t count = std::ranges::count(shape, 0) > 0 ? 0 : element_count(shape);
    number_limit.check(count);
    return {shape, std::vector<Number>(count, value), integers};
}

Numbers sizes_of(const ProbedShape& shape) {
    Numbers sizes = repeated({std::ssize(shape.own())}, {}, true);
    for (std::size_t axis = 0; axis < sizes.values.size(); ++axis) {
        Number& size = sizes.values[axis];
        size.origin = shape.is_free(axis) ? Number::Origin::free_size : Number::Origin::size;
        for (std::size_t probe = 0; probe < probe_count; ++probe)
            size.at[probe] = static_cast<double>(shape.at[probe].value_or(shape.own())[axis]);
    }
    return sizes;
}

Numbers expanded(const Numbers& numbers, const Shape& shape) {
    if (numbers.shape == shape) return numbers;
    number_limit.check(element_count(broadcast_shape(numbers.shape, shape)));
    const Tensor zeros = filled(shape, 0);
    return moved(Binary{Binary::add}, {numbers}, &zeros);
}

Numbers gathered(const Numbers& numbers, std::int64_t axis, const Numbers& indices) {
    const auto split =
        numbers.shape.begin() + static_cast<std::ptrdiff_t>(axis_index(axis, numbers.shape.size()));
    Shape shape(numbers.shape.begin(), split);
    for (const std::int64_t size : indices.shape) shape.push_back(size);
    std::copy(split + 1, numbers.shape.end(), std::back_inserter(shape));
    Numbers result = repeated(shape, {}, numbers.integers);

    const Shape picks = indices.integers_at(own_probe);
    const std::int64_t inner = element_count({split + 1, numbers.shape.end()});
    for (std::int64_t i = 0; i < std::ssize(result.values); ++i) {
        const std::int64_t pick = picks[i / inner % std::ssize(picks)];
        if (pick < -*split || pick >= *split)
            throw InputError("its index {} is out of range for {} values", pick, *split);
        const std::int64_t row = i / inner / std::ssize(picks) * *split + (pick + *split) % *split;
        result.values[i] = numbers.values[row * inner + i % inner];
    }
    return result;
}

Numbers mapped(Numbers numbers, bool integers, const std::function<double(double)>& function) {
    numbers.integers = integers;
    for (Number& number : numbers.values) {
        for (double& value : number.at) value = rounded(function(value), integers);
    }
    return numbers;
}

Numbers combined(const Numbers& left, const Numbers& right,
                 const std::function<double(double, double)>& function) {
    Numbers result = expanded(left, right.shape);
    const Numbers other = expanded(right, result.shape);
    for (std::size_t i = 0; i < result.values.size(); ++i) {
        Number& number = result.values[i];
        number.origin = std::max(number.origin, other.values[i].origin);
        for (std::size_t probe = 0; probe < probe_count; ++probe) {
            number.at[probe] =
                rounded(function(number.at[probe], other.values[i].at[probe]), result.integers);
        }
    }
    return result;
}

bool runs_on_numbers(const Operator& op) {
    return only_moves(op) || std::holds_alternative<Concat>(op) ||
           std::holds_alternative<Gather>(op) || std::holds_alternative<Binary>(op);
}

Numbers run_on_numbers(const Operator& op, const std::vector<Numbers>& inputs) {
    const auto* binary = std::get_if<Binary>(&op);
    if (binary == nullptr) return moved(op, inputs);
    return combined(inputs.at(0), inputs.at(1),
                    [&](double a, double b) { return apply(*binary, a, b); });
}

}  // namespace espalier::onnx_format
