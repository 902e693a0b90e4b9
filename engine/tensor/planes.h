// The geometry that convolution and pooling kernels share.
#pragma once

#include "graph/operators/window.h"

namespace espalier {

/// `count` planes under a 2-D window.
struct Planes {
    std::int64_t count = 1;
    WindowAxis y;
    WindowAxis x;

    std::int64_t taps() const { return y.kernel * x.kernel; }
    std::int64_t input_pixels() const { return count * y.input * x.input; }
    std::int64_t output_pixels() const { return count * y.output * x.output; }

    /// Whether neighbouring outputs read neighbouring addresses, even across rows and planes.
    bool flat() const {
        return y.stride == 1 && x.stride == 1 && y.input == y.output && x.input == x.output;
    }

    /// Whether each output reads just the input in its own place.
    bool pointwise() const { return flat() && taps() == 1 && y.pad_begin == 0 && x.pad_begin == 0; }

    /// Rows and images mean nothing to a window that is `pointwise`.
    Planes as_one_row() const { return {1, {}, {input_pixels(), output_pixels()}}; }
};

/// Of the last two `axes`; a 1-D window becomes a single row. Throws InputError past three axes.
Planes planes_under(const std::vector<WindowAxis>& axes, std::int64_t count);

}  // namespace espalier
