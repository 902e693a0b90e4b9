#include "graph/operators/window.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/error.h"

namespace espalier {
namespace {

/// Keeps every product of two settings, and every position, well inside 64 bits.
constexpr std::int64_t max_setting = std::int64_t{1} << 20;

void check_setting(std::string_view name, const Shape& values, std::size_t rank,
                   std::int64_t least) {
    if (values.size() != rank) {
        throw InputError("{} has {} values, and the kernel has {} axes", name, values.size(), rank);
    }
    for (const std::int64_t value : values) {
        if (value < least || value > max_setting) {
            throw InputError("{} is {}, and must be from {} to {}", name, value, least,
                             max_setting);
        }
    }
}

/// Checks the settings. Each `output` is left to be worked out.
std::vector<WindowAxis> unplaced_axes(const Window& window, const Shape& input) {
    const std::size_t rank = window.kernel.size();
    if (rank == 0 || input.size() != rank + 2) {
        throw InputError(
            "a {}-D window needs an input of batch, channels and {} more axes, and got {}", rank,
            rank, format_shape(input));
    }
    check_setting("kernel", window.kernel, rank, 1);
    check_setting("stride", window.stride, rank, 1);
    check_setting("dilation", window.dilation, rank, 1);
    check_setting("pad", window.pad_begin, rank, 0);
    check_setting("pad", window.pad_end, rank, 0);
    element_count(window.kernel);

    std::vector<WindowAxis> axes;
    for (std::size_t i = 0; i < rank; ++i) {
        axes.push_back({input[i + 2], 0, window.kernel[i], window.stride[i], window.dilation[i],
                        window.pad_begin[i], window.pad_end[i]});
    }
    return axes;
}

void pad_to_same_size(WindowAxis& axis, AutoPad auto_pad) {
    const std::int64_t last_start = (divide_up(axis.input, axis.stride) - 1) * axis.stride;
    const std::int64_t total = std::max<std::int64_t>(0, last_start + axis.span() - axis.input);
    axis.pad_begin = auto_pad == AutoPad::same_upper ? total / 2 : total - total / 2;
    axis.pad_end = total - axis.pad_begin;
}

}  // namespace

std::int64_t source_on_axis(const WindowAxis& axis, std::int64_t at, Border border) {
    if (at >= 0 && at < axis.input) return at;
    switch (border) {
        case Border::replicate:
            return at < 0 ? 0 : axis.input - 1;
        case Border::reflect:
            return at < 0 ? -at : 2 * (axis.input - 1) - at;
        case Border::zero:
            break;
    }
    return at < axis.input + axis.pad_end ? in_padding : past_padding;
}

Window uniform_window(std::size_t rank, std::int64_t kernel, std::int64_t stride, std::int64_t pad,
                      std::int64_t dilation) {
    return {Shape(rank, kernel), Shape(rank, stride), Shape(rank, dilation), Shape(rank, pad),
            Shape(rank, pad)};
}

std::vector<WindowAxis> place_window(const Window& window, const Shape& input) {
    std::vector<WindowAxis> axes = unplaced_axes(window, input);
    for (WindowAxis& axis : axes) {
        if (window.auto_pad != AutoPad::none) pad_to_same_size(axis, window.auto_pad);
        const std::int64_t padded = axis.input + axis.pad_begin + axis.pad_end;
        const std::int64_t room = padded - axis.span() + (window.ceil_mode ? axis.stride - 1 : 0);
        if (room < 0) {
            throw InputError(
                "the window spans {}, and its input {} is only {} on that axis, padding "
                "included\n  use a smaller kernel, more padding or a larger input",
                axis.span(), format_shape(input), padded);
        }
        axis.output = room / axis.stride + 1;
        if (window.ceil_mode && (axis.output - 1) * axis.stride >= axis.input + axis.pad_begin) {
            --axis.output;
        }
    }
    return axes;
}

std::vector<WindowAxis> place_transposed(const Window& window, const Shape& output_padding,
                                         const Shape& input) {
    std::vector<WindowAxis> axes = unplaced_axes(window, input);
    check_setting("output_padding", output_padding, axes.size(), 0);
    if (window.ceil_mode || window.auto_pad != AutoPad::none)
        throw InputError("a transposed convolution takes explicit padding");
    for (std::size_t i = 0; i < axes.size(); ++i) {
        WindowAxis& axis = axes[i];
        axis.output = axis.input;
        axis.input = (axis.output - 1) * axis.stride + axis.span() + output_padding[i] -
                     axis.pad_begin - axis.pad_end;
        if (axis.input < 1) {
            throw InputError("its padding leaves nothing of its input {}\n  use less padding",
                             format_shape(input));
        }
    }
    return axes;
}

std::vector<std::int64_t> window_sources(const std::vector<WindowAxis>& axes, std::int64_t position,
                                         Border border) {
    std::int64_t inner_outputs = 1;
    for (const WindowAxis& axis : axes) inner_outputs *= axis.output;

    std::vector<std::int64_t> sources{0};
    for (const WindowAxis& axis : axes) {
        inner_outputs /= axis.output;
        const std::int64_t start =
            position / inner_outputs % axis.output * axis.stride - axis.pad_begin;
        std::vector<std::int64_t> extended;
        extended.reserve(sources.size() * axis.kernel);
        for (const std::int64_t outer : sources) {
            for (std::int64_t tap = 0; tap < axis.kernel; ++tap) {
                const std::int64_t at = source_on_axis(axis, start + tap * axis.dilation, border);
                extended.push_back(outer < 0 || at < 0 ? std::min(outer, at)
                                                       : outer * axis.input + at);
            }
        }
        sources = std::move(extended);
    }
    return sources;
}

}  // namespace espalier
