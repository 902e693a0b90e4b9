// Max and average pooling: first down the columns, into padded rows of scratch memory, and then
// along those.
#pragma once

#include "kernels_cpu/simd/vector.h"

namespace espalier::simd {
namespace {

struct Maximum {
    static constexpr float nothing = -infinity;
    static INLINE Floats join(Floats a, Floats b) { return larger(a, b); }
};
struct Average {
    static constexpr float nothing = 0;
    static INLINE Floats join(Floats a, Floats b) { return a + b; }
};

template <class Kind, int known_stride>
NO_INLINE void pool_rows(const PoolJob& job, Index item, float* scratch) {
    const Axis y = job.planes.y;
    const Axis x = job.planes.x;
    const Index stride = known_stride > 0 ? known_stride : x.stride;
    const Index pieces = parts(y.output, job.rows);
    const Index first = item % pieces * job.rows;
    const Index rows = least(job.rows, y.output - first);
    const float* plane = job.x + item / pieces * y.input * x.input;
    constexpr float nothing = Kind::nothing;

    for (Index row = 0; row < rows; ++row) {
        float* line = scratch + row * job.pitch;
        const Index top = (first + row) * y.stride - y.pad_begin;
        Index begin = top;
        while (begin < 0) begin += y.dilation;
        const Index end = least(top + y.kernel * y.dilation, y.input);
        fill(nothing, line, x.pad_begin);
        line += x.pad_begin;
        NO_UNROLL for (Index i = 0; i < x.input; i += lanes) {
            Floats joined = splat(nothing);
            NO_UNROLL for (Index at = begin; at < end; at += y.dilation) joined =
                Kind::join(joined, load_up_to(plane + at * x.input + i, x.input - i));
            store(joined, line + i);
        }
        fill(nothing, line + x.input, x.pad_end + stride);
    }
    float* to = job.y + (item / pieces * y.output + first) * x.output;
    for (Index row = 0; row < rows; ++row, to += x.output) {
        NO_UNROLL for (Index i = 0; i < x.output; i += lanes) {
            const float* seen = scratch + row * job.pitch + i * stride;
            const Index count = known_stride > 0 ? lanes + 1 : x.output - i;
            Floats joined = load_spaced(seen, stride, count);
            NO_UNROLL for (Index tap = 1; tap < x.kernel; ++tap) joined =
                Kind::join(joined, load_spaced(seen + tap * x.dilation, stride, count));
            if constexpr (std::is_same_v<Kind, Average>)
                joined *=
                    job.row_shares[first + row] * load_up_to(job.column_shares + i, x.output - i);
            store_up_to(joined, to + i, x.output - i);
        }
    }
}

template <class Kind>
void pool_at_any_stride(const PoolJob& job, Index item, float* scratch) {
    const Index stride = job.planes.x.stride;
    (stride == 1   ? pool_rows<Kind, 1>
     : stride == 2 ? pool_rows<Kind, 2>
                   : pool_rows<Kind, 0>)(job, item, scratch);
}

inline void pool(const PoolJob& job, Index item, float* scratch) {
    (job.row_shares == nullptr ? pool_at_any_stride<Maximum>
                               : pool_at_any_stride<Average>)(job, item, scratch);
}

}  // namespace
}  // namespace espalier::simd
