// The transpose of a window: each element of `y` gathers the taps that would have read it.
//
// The elements of a row fall into as many phases as the stride, and each phase meets its own taps.
#pragma once

#include "kernels_cpu/simd/functions.h"

namespace espalier::simd {
namespace {

/// sums[i] += weight * row[i - shift], for those i up to `count` at which `row` has an element.
INLINE void add_shifted(float* sums, Index count, float weight, const float* row, Index width,
                        Index shift) {
    NO_UNROLL for (Index i = 0; i < count; i += lanes) {
        const Index at = i - shift;
        const Floats seen = at >= 0 && at + lanes <= width
                                ? load(row + at)
                                : load_between(row + at, least(most(-at, 0), lanes),
                                               least(most(width - at, 0), lanes));
        store(multiply_add(weight, seen, load(sums + i)), sums + i);
    }
}

inline void spread(const SpreadJob& job, Index item, float* scratch) {
    const Layer& layer = job.layer;
    const Axis y = layer.planes.y;
    const Axis x = layer.planes.x;
    const Index pieces = parts(y.input, job.rows);
    const Index plane = item / pieces;
    const Index channel = plane / layer.planes.count;
    const Index first = item % pieces * job.rows;
    const Index end = least(first + job.rows, y.input);
    const Index taps = y.kernel * x.kernel;
    const float* from =
        layer.x + plane * y.output * x.output + channel * (taps - 1) * job.tap_pitch;
    const Index count = parts(x.input, x.stride);
    const Index pitch = parts(count, lanes) * lanes;
    const Storer put(layer.finish, layer.y);
    // The first tap's phase and shift, which rise from tap to tap.
    const Index first_shift = -parts(x.pad_begin, x.stride);
    const Index first_phase = -x.pad_begin - first_shift * x.stride;
    for (Index row = first; row < end; ++row) {
        fill(bias_of(layer.finish, channel), scratch, least(x.stride, x.input) * pitch);
        for (Index ky = 0; ky < y.kernel; ++ky) {
            const Index offset = row + y.pad_begin - ky * y.dilation;
            const Index source = y.stride == 2 ? offset >> 1 : offset / y.stride;
            if (offset < 0 || source * y.stride != offset || source >= y.output) continue;
            Index shift = first_shift;
            Index phase = first_phase;
            for (Index tap = ky * x.kernel; tap < (ky + 1) * x.kernel; ++tap) {
                if (phase < x.input) {
                    add_shifted(scratch + phase * pitch, count,
                                layer.weights != nullptr ? layer.weights[channel * taps + tap] : 1,
                                from + tap * job.tap_pitch + source * x.output, x.output, shift);
                }
                for (phase += x.dilation; phase >= x.stride; phase -= x.stride) ++shift;
            }
        }
        const Index at = (plane * y.input + row) * x.input;
        for (Index i = 0; i < x.input; i += lanes) {
            Floats sums = {};
            if (x.stride == 2) {
                const float* even = scratch + i / (2 * lanes) * lanes;
                sums = i % (2 * lanes) == 0 ? in_turns<0>(load(even), load(even + pitch))
                                            : in_turns<1>(load(even), load(even + pitch));
            } else {
                for (Index j = i; j < least(i + lanes, x.input); ++j)
                    sums[j - i] = scratch[j % x.stride * pitch + j / x.stride];
            }
            put(sums, at + i, x.input - i);
        }
    }
    activate(layer.finish, channel, layer.y + (plane * y.input + first) * x.input,
             (end - first) * x.input);
}

}  // namespace
}  // namespace espalier::simd
