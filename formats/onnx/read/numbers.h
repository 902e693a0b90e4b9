// The small tensors of a file's shape arithmetic, worked out at every probe while it is read.
#pragma once

#include <functional>

#include "formats/onnx/read/probes.h"

namespace espalier::onnx_format {

struct Number {
    /// What it was worked out from: constants alone, a tensor's size too, or even a free size.
    /// Probes could agree by chance on a number that follows a free size, and this cannot.
    enum class Origin { literal, size, free_size };

    std::array<double, probe_count> at{};
    Origin origin = Origin::literal;

    bool follows_batch() const { return at[batch_probe] != at[own_probe]; }
};

Number literal(double value);

/// Rounds towards zero and saturates. NaN gives 0.
std::int64_t to_integer(double value);

/// Unlike a Tensor, it may be empty. Booleans are integers.
struct Numbers {
    Shape shape;
    std::vector<Number> values;
    bool integers = true;

    Shape integers_at(std::size_t probe) const;
};

/// The values at the first probe.
Tensor as_floats(const Numbers& numbers);

// These throw InputError on a misfit, and before making a tensor that is over the limit.
Numbers repeated(const Shape& shape, const Number& value, bool integers);
Numbers sizes_of(const ProbedShape& shape);
Numbers expanded(const Numbers& numbers, const Shape& shape);
Numbers gathered(const Numbers& numbers, std::int64_t axis, const Numbers& indices);

/// Rounds each result to an integer or a float32.
Numbers mapped(Numbers numbers, bool integers, const std::function<double(double)>& function);
/// The same for two inputs, which are broadcast. The result has the type of `left`.
Numbers combined(const Numbers& left, const Numbers& right,
                 const std::function<double(double, double)>& function);

/// Whether `run_on_numbers` takes the operator: it moves or joins values, or is a Binary.
bool runs_on_numbers(const Operator& op);
Numbers run_on_numbers(const Operator& op, const std::vector<Numbers>& inputs);

}  // namespace espalier::onnx_format
