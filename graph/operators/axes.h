// Where on an axis of known size an operator reads. Each function throws InputError on a misfit.
#pragma once

#include "graph/operators/operators.h"

namespace espalier {

/// `axis` counted from the front, among `rank` axes.
std::size_t axis_index(std::int64_t axis, std::size_t rank);

/// For each of `rank` axes, whether `axes` names it. None may be named twice.
std::vector<bool> axis_flags(const Shape& axes, std::size_t rank);

/// `shape` with size 1 on `axes`.
Shape with_unit_axes(Shape shape, const Shape& axes);

/// The shape that NumPy's rules give to two operands.
Shape broadcast_shape(const Shape& left, const Shape& right);

/// `first`, `first + 1` and so on, up to but not including `end`.
Shape axes_between(std::int64_t first, std::int64_t end);

struct NormAxes {
    /// Statistics are over the axes from this one on.
    std::size_t first;
    /// The shape in which the scale and the bias broadcast to the input.
    Shape parameters;
};

NormAxes norm_axes(const LayerNorm& norm, const Shape& input);
NormAxes norm_axes(const InstanceNorm& norm, const Shape& input);

/// `count` positions, `step` apart.
struct Progression {
    std::int64_t first = 0;
    std::int64_t step = 1;
    std::int64_t count = 0;
};

/// One for every axis of the input.
std::vector<Progression> place_slice(const Slice& slice, const Shape& input);

struct Tap {
    std::int64_t source;
    float weight;
    bool operator==(const Tap&) const = default;
};

/// For each output position on an axis, the inputs whose weighted sum it is. One with no taps is
/// padding.
using AxisTaps = std::vector<std::vector<Tap>>;

std::int64_t resampled_size(const Pad& pad, std::size_t axis, std::int64_t inputs);
std::int64_t resampled_size(const Resize& resize, std::size_t axis, std::int64_t inputs);
std::int64_t resampled_size(const Gather& gather, std::size_t axis, std::int64_t inputs);
std::int64_t resampled_size(const Expand& expand, std::size_t axis, std::int64_t inputs);

AxisTaps axis_taps(const Pad& pad, std::size_t axis, std::int64_t inputs);
AxisTaps axis_taps(const Resize& resize, std::size_t axis, std::int64_t inputs);
AxisTaps axis_taps(const Gather& gather, std::size_t axis, std::int64_t inputs);
AxisTaps axis_taps(const Expand& expand, std::size_t axis, std::int64_t inputs);

/// For an input of that shape.
AxisTaps axis_taps(const AveragePool& pool, std::size_t axis, const Shape& input);

/// What an output that has no taps holds.
float padding_of(const Resampling auto& op) {
    if constexpr (requires { op.value; }) return op.value;
    return 0;
}

}  // namespace espalier
