// The sliding window that convolutions and pools share, at any spatial rank.
#pragma once

#include <vector>

#include "base/names.h"
#include "graph/tensor/tensor.h"

namespace espalier {

/// ONNX's `auto_pad`: pad so that the output is ceil(input / stride), any odd element going to the
/// end (upper) or the beginning (lower).
enum class AutoPad { none, same_upper, same_lower };

/// What a window sees beyond the edge: a a|a b c, c b|a b c, or 0 0|a b c.
enum class Border { replicate, reflect, zero };
inline constexpr Names<Border, 3> border_names{{"replicate", "reflect", "zero"}};

/// Every list has one entry for each spatial axis.
struct Window {
    Shape kernel;
    Shape stride;
    Shape dilation;
    Shape pad_begin;
    Shape pad_end;
    AutoPad auto_pad = AutoPad::none;
    /// Rounds the output size up, but drops a window that would start in the end padding.
    bool ceil_mode = false;

    bool operator==(const Window&) const = default;
};

/// A window with the same settings on each of `rank` axes.
Window uniform_window(std::size_t rank, std::int64_t kernel, std::int64_t stride = 1,
                      std::int64_t pad = 0, std::int64_t dilation = 1);

/// One axis of a window on an input of known size. Tap t of output o reads position
/// o * stride + t * dilation - pad_begin.
struct WindowAxis {
    std::int64_t input = 1;
    std::int64_t output = 1;
    std::int64_t kernel = 1;
    std::int64_t stride = 1;
    std::int64_t dilation = 1;
    std::int64_t pad_begin = 0;
    std::int64_t pad_end = 0;

    /// The distance from the first tap to the last, inclusive.
    std::int64_t span() const { return (kernel - 1) * dilation + 1; }
};

/// Places `window` on an input of shape batch, channels, spatial... Throws InputError on a misfit.
std::vector<WindowAxis> place_window(const Window& window, const Shape& input);

/// The window of a transposed convolution on `input`, placed as that of the convolution whose
/// gradient it is: `output` is the size that goes in, and `input` the size that comes out.
std::vector<WindowAxis> place_transposed(const Window& window, const Shape& output_padding,
                                         const Shape& input);

/// In place of an index: a tap in the padding, or (under `ceil_mode`) past even that.
inline constexpr std::int64_t in_padding = -1;
inline constexpr std::int64_t past_padding = -2;

/// The index that position `at` of an axis reads.
std::int64_t source_on_axis(const WindowAxis& axis, std::int64_t at, Border border);

/// For each tap of the window of output `position`, in row-major order, the index in the input
/// plane that it reads. Only `Border::zero` gives `in_padding` and `past_padding`.
std::vector<std::int64_t> window_sources(const std::vector<WindowAxis>& axes, std::int64_t position,
                                         Border border = Border::zero);

}  // namespace espalier
