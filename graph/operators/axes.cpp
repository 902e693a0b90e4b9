#include "graph/operators/axes.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/error.h"

namespace espalier {
namespace {

Progression place_range(const SliceRange& range, std::int64_t size) {
    if (range.step == 0) throw InputError("its step on axis {} is 0", range.axis);
    const std::int64_t step = std::clamp(range.step, -size, size);
    const auto position = [&](std::int64_t given, std::int64_t least, std::int64_t most) {
        return std::clamp(given < 0 ? given + size : given, least, most);
    };
    const std::int64_t most = step > 0 ? size : size - 1;
    const std::int64_t first = position(range.start, 0, most);
    const std::int64_t end = position(range.end, step > 0 ? 0 : -1, most);
    const std::int64_t count = (end - first + step - (step > 0 ? 1 : -1)) / step;
    if (count < 1) throw InputError("it keeps nothing of the {} on axis {}", size, range.axis);
    return {first, step, count};
}

/// In floats, as ONNX Runtime has it: a position that falls on a half must round the same way.
float source_position(const Resize& resize, float scale, std::int64_t inputs, std::int64_t outputs,
                      std::int64_t output) {
    const auto at = static_cast<float>(output);
    switch (resize.coordinates) {
        case Resize::half_pixel:
            break;
        case Resize::pytorch_half_pixel:
            if (outputs == 1) return 0;
            break;
        case Resize::align_corners:
            if (outputs == 1) return 0;
            return at * static_cast<float>(inputs - 1) / static_cast<float>(outputs - 1);
        case Resize::asymmetric:
            return at / scale;
    }
    return (at + 0.5F) / scale - 0.5F;
}

float rounded(float position, Resize::Rounding rounding) {
    switch (rounding) {
        case Resize::round_prefer_floor:
            return std::ceil(position - 0.5F);
        case Resize::round_prefer_ceil:
            return std::floor(position + 0.5F);
        case Resize::floor:
            return std::floor(position);
        case Resize::ceil:
            break;
    }
    return std::ceil(position);
}

}  // namespace

std::size_t axis_index(std::int64_t axis, std::size_t rank) {
    const auto axes = static_cast<std::int64_t>(rank);
    if (axis < -axes || axis >= axes)
        throw InputError("it names axis {}, and there are only {}", axis, rank);
    return axis < 0 ? axis + axes : axis;
}

std::vector<bool> axis_flags(const Shape& axes, std::size_t rank) {
    std::vector<bool> flags(rank);
    for (const std::int64_t axis : axes) {
        if (flags[axis_index(axis, rank)]) throw InputError("it names axis {} twice", axis);
        flags[axis_index(axis, rank)] = true;
    }
    return flags;
}

Shape with_unit_axes(Shape shape, const Shape& axes) {
    for (const std::int64_t axis : axes) shape[axis_index(axis, shape.size())] = 1;
    return shape;
}

Shape broadcast_shape(const Shape& left, const Shape& right) {
    const Shape& shorter = left.size() < right.size() ? left : right;
    Shape shape = left.size() < right.size() ? right : left;
    for (std::size_t i = 0; i < shorter.size(); ++i) {
        std::int64_t& size = shape[shape.size() - shorter.size() + i];
        if (size != shorter[i] && size != 1 && shorter[i] != 1) {
            throw InputError("its inputs are {} and {}, which do not broadcast", format_shape(left),
                             format_shape(right));
        }
        size = std::max(size, shorter[i]);
    }
    return shape;
}

Shape axes_between(std::int64_t first, std::int64_t end) {
    Shape axes(end - first);
    std::iota(axes.begin(), axes.end(), first);
    return axes;
}

NormAxes norm_axes(const LayerNorm& norm, const Shape& input) {
    const std::size_t first = axis_index(norm.axis, input.size());
    return {first, {input.begin() + static_cast<std::ptrdiff_t>(first), input.end()}};
}

NormAxes norm_axes(const InstanceNorm&, const Shape& input) {
    Shape channels(input.size() - 1, 1);
    channels[0] = input[1];
    return {2, channels};
}

std::vector<Progression> place_slice(const Slice& slice, const Shape& input) {
    std::vector<Progression> axes;
    for (const std::int64_t size : input) axes.push_back({0, 1, size});
    Shape named;
    for (const SliceRange& range : slice.ranges) {
        const std::size_t axis = axis_index(named.emplace_back(range.axis), input.size());
        axes[axis] = place_range(range, input[axis]);
    }
    axis_flags(named, input.size());
    return axes;
}

std::int64_t resampled_size(const Pad& pad, std::size_t axis, std::int64_t inputs) {
    const std::int64_t begin = pad.begin[axis];
    const std::int64_t end = pad.end[axis];
    if (std::max(begin, end) > max_tensor_elements) throw InputError("its padding is too large");
    if (std::min(begin, end) <= -inputs || begin + end <= -inputs)
        throw InputError("it crops away all {} on axis {}", inputs, axis);
    return inputs + begin + end;
}

std::int64_t resampled_size(const Resize& resize, std::size_t axis, std::int64_t inputs) {
    if (resize.scales.empty()) return resize.sizes[axis] == 0 ? inputs : resize.sizes[axis];
    const float scale = resize.scales[axis];
    if (scale == 1) return inputs;
    const float size = scale * static_cast<float>(inputs);
    if (!(size >= 1 && size <= static_cast<float>(max_tensor_elements)))
        throw InputError("it cannot scale the {} on axis {} by {}", inputs, axis, scale);
    return static_cast<std::int64_t>(size);
}

std::int64_t resampled_size(const Gather& gather, std::size_t axis, std::int64_t inputs) {
    if (std::cmp_not_equal(axis, gather.axis)) return inputs;
    for (const std::int64_t index : gather.indices) {
        if (index < -inputs || index >= inputs)
            throw InputError("its index {} is out of range for {} values", index, inputs);
    }
    return std::ssize(gather.indices);
}

std::int64_t resampled_size(const Expand& expand, std::size_t axis, std::int64_t inputs) {
    const std::int64_t size = expand.shape[axis];
    if (size != 1 && size != inputs && inputs != 1)
        throw InputError("it cannot expand the {} on axis {} to {}", inputs, axis, size);
    return size == 1 ? inputs : size;
}

AxisTaps axis_taps(const Gather& gather, std::size_t axis, std::int64_t inputs) {
    const bool picks = std::cmp_equal(axis, gather.axis);
    AxisTaps taps;
    for (const std::int64_t index : picks ? gather.indices : axes_between(0, inputs))
        taps.push_back({{index < 0 ? index + inputs : index, 1}});
    return taps;
}

AxisTaps axis_taps(const Expand& expand, std::size_t axis, std::int64_t inputs) {
    AxisTaps taps(resampled_size(expand, axis, inputs));
    for (std::int64_t output = 0; output < std::ssize(taps); ++output)
        taps[output] = {{output % inputs, 1}};
    return taps;
}

AxisTaps axis_taps(const Pad& pad, std::size_t axis, std::int64_t inputs) {
    const std::int64_t first = std::max<std::int64_t>(0, -pad.begin[axis]);
    const std::int64_t last = inputs - 1 + std::min<std::int64_t>(0, pad.end[axis]);
    const std::int64_t period = std::max<std::int64_t>(1, 2 * (last - first));
    AxisTaps taps(resampled_size(pad, axis, inputs));
    for (std::int64_t output = 0; output < std::ssize(taps); ++output) {
        const std::int64_t at = output - pad.begin[axis];
        const std::int64_t nearest = std::clamp(at, first, last);
        if (at == nearest || pad.border == Border::replicate) {
            taps[output] = {{nearest, 1}};
        } else if (pad.border == Border::reflect) {
            const std::int64_t phase = std::abs(at - first) % period;
            taps[output] = {{first + std::min(phase, period - phase), 1}};
        }
    }
    return taps;
}

AxisTaps axis_taps(const Resize& resize, std::size_t axis, std::int64_t inputs) {
    const std::int64_t outputs = resampled_size(resize, axis, inputs);
    const float scale = resize.scales.empty()
                            ? static_cast<float>(outputs) / static_cast<float>(inputs)
                            : resize.scales[axis];
    const auto index = [&](float whole) {
        return std::clamp<std::int64_t>(static_cast<std::int64_t>(whole), 0, inputs - 1);
    };
    AxisTaps taps(outputs);
    for (std::int64_t output = 0; output < outputs; ++output) {
        const float at = source_position(resize, scale, inputs, outputs, output);
        const float share = at - std::floor(at);
        if (scale == 1) {
            taps[output] = {{output, 1}};
        } else if (resize.mode == Resize::nearest) {
            taps[output] = {{index(rounded(at, resize.rounding)), 1}};
        } else if (index(std::floor(at)) == index(std::ceil(at))) {
            taps[output] = {{index(std::floor(at)), 1}};
        } else {
            taps[output] = {{index(std::floor(at)), 1 - share}, {index(std::ceil(at)), share}};
        }
    }
    return taps;
}

AxisTaps axis_taps(const AveragePool& pool, std::size_t axis, const Shape& input) {
    const WindowAxis window = axis < 2 ? WindowAxis{input[axis], input[axis]}
                                       : place_window(pool.window, input)[axis - 2];
    AxisTaps all(window.output);
    for (std::int64_t output = 0; output < window.output; ++output) {
        float counted = 0;
        for (const std::int64_t source : window_sources({window}, output)) {
            if (source >= 0) all[output].push_back({source, 1});
            if (source >= 0 || (source == in_padding && pool.count_padding)) ++counted;
        }
        for (Tap& tap : all[output]) tap.weight /= counted;
    }
    return all;
}

}  // namespace espalier
