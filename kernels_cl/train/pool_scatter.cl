// The gradient of a pool that chose one element of each window. One work-item owns a block of the
// input, so it can add each dy where the trace says, in row-major order and without atomics. A
// block is about as large as the window, so each trace is read a few times whatever the window's
// size. In the vector shape a block is whole rows.

#include "kernels_cl/train/readers.cl"
#include "kernels_cl/train/shared.h"

__kernel void pool_scatter(const __global float* dy, const __global int* traces, __global float* dx,
                           int16 p_words, int4 y_words, int4 x_words, int bordered) {
    UNPACK(Planes, p, int16);
    UNPACK(ScatterAxis, y, int4);
    UNPACK(ScatterAxis, x, int4);
    const Place at = place_of(get_global_id(0), (p.in_height + y.block - 1) / y.block,
                              (p.in_width + x.block - 1) / x.block);
    if (at.plane >= p.count) return;
    const int top = at.y * y.block;
    const int left = at.x * x.block;
    const int height = min(y.block, p.in_height - top);
    const int width = min(x.block, p.in_width - left);
    const int first = top * p.in_width;
    const int size = height * p.in_width;
    dy += at.plane * p.out_height * p.out_width;
    traces += at.plane * p.out_height * p.out_width;
    dx += at.plane * p.in_height * p.in_width + first;

    const int2 rows = readers(top, top + height - 1, p.in_height, p.out_height, p.pad_top,
                              p.pad_bottom, y.stride, y.span, bordered);
#if WIDE
    const int2 columns = readers(left, left + width - 1, p.in_width, p.out_width, p.pad_left,
                                 p.pad_right, x.stride, x.span, bordered);
    for (int row = 0; row < height; ++row) {
        for (int column = left; column < left + width; ++column) dx[row * p.in_width + column] = 0;
    }
    for (int row = rows.x; row <= rows.y; ++row) {
        for (int o = row * p.out_width + columns.x; o <= row * p.out_width + columns.y; ++o) {
            const int to = traces[o] - first;
            if (within(to, size) && within(to % p.in_width - left, width)) dx[to] += dy[o];
        }
    }
#else
    for (int i = 0; i < size; i += VEC) store_up_to(ZERO, dx + i, size - i);
    for (int o = rows.x * p.out_width; o < (rows.y + 1) * p.out_width; ++o) {
        const uint to = traces[o] - first;
        if (to < (uint)size) dx[to] += dy[o];
    }
#endif
}
