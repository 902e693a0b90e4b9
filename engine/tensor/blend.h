// A sparse matrix applied along one axis. It pads, it resizes, and it unfolds a 3-D window so that
// the 2-D kernels serve. Its transpose is its gradient.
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

/// The blends that the operator makes, in order: one for each axis that it changes, or else a copy.
std::vector<Blend> blends_of(const Pad& pad, const Shape& input);
std::vector<Blend> blends_of(const Resize& resize, const Shape& input);

}  // namespace espalier
