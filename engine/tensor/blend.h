// A sparse matrix applied along one axis. It pads, resizes, picks and repeats, and it unfolds a 3-D
// window so that the 2-D kernels serve. Its transpose is its gradient.
#pragma once

#include "engine/tensor/lines.h"
#include "graph/operators/axes.h"
#include "graph/operators/operators.h"

namespace espalier {

struct Blend {
    /// Of its input.
    Lines lines;
    AxisTaps taps;
    /// The value of an output that has no taps.
    float fill = 0;

    std::int64_t output_size() const { return lines.count() * std::ssize(taps); }
};

Blend transposed(const Blend& blend);

/// Whether each output is the input at its own place.
bool changes_nothing(const AxisTaps& taps, std::int64_t inputs);

/// The blends that the operator makes, in order: one for each axis that it changes, or else a copy.
/// The last axis goes first: it is the one that is not done in vectors, and most blends enlarge.
std::vector<Blend> blends_of(const Resampling auto& op, Shape shape) {
    std::vector<Blend> blends;
    for (std::size_t axis = shape.size(); axis-- > 0;) {
        AxisTaps taps = axis_taps(op, axis, shape[axis]);
        if (changes_nothing(taps, shape[axis])) continue;
        blends.push_back({lines_along(shape, axis), std::move(taps), padding_of(op)});
        shape[axis] = std::ssize(blends.back().taps);
    }
    if (blends.empty()) blends.push_back({{.inner = element_count(shape)}, {{{0, 1}}}});
    return blends;
}

}  // namespace espalier
