// The gradient of any pool. One work-item takes a piece of the inputs, and each input adds up its
// share from the windows that can see it, in a fixed order and without atomics.
// Defines: those of border.cl; CHOSEN (the trace names one element, rather than counting those that
// share); EQUALS_SHARE (only the elements that equal the output share).

#include "kernels_cl/border.cl"

// The first and last outputs that may see position `at`, in the image or through the border.
INLINE int2 readers(int at, int inputs, int outputs, int pad_begin, int pad_end, const int stride,
                    const int reach) {
    const int earliest = at + pad_begin - reach;
    const bool seen_before = BORDER != FILLED && at <= pad_begin;
    const bool seen_after = BORDER != FILLED && at >= inputs - 1 - pad_end;
    return (int2)(earliest <= 0 || seen_before ? 0 : (earliest + stride - 1) / stride,
                  seen_after ? outputs - 1 : min(outputs - 1, (at + pad_begin) / stride));
}

// How many taps of a window that starts at `start` read position `at`.
INLINE int times_read(int at, int inputs, int start, const int taps, const int dilation) {
    int times = 0;
    for (int tap = 0; tap < taps; ++tap) times += source_of(start + tap * dilation, inputs) == at;
    return times;
}

__kernel void pool_gather(const __global float* x, const __global float* y,
                          const __global float* dy, const __global int* traces, __global float* dx,
                          Planes p, int piece) {
    FOR_PIECE(i, input_pixels(p), piece, 1) {
        const Place at = place_of(i, p.in_height, p.in_width);
        const int2 rows = readers(at.y, p.in_height, p.out_height, p.pad_top, p.pad_bottom,
                                  STRIDE_Y, (KERNEL_Y - 1) * DILATION_Y);
        const int2 columns = readers(at.x, p.in_width, p.out_width, p.pad_left, p.pad_right,
                                     STRIDE_X, (KERNEL_X - 1) * DILATION_X);
        float sum = 0.0f;
        for (int row = rows.x; row <= rows.y; ++row) {
            for (int column = columns.x; column <= columns.y; ++column) {
                const int o = (at.plane * p.out_height + row) * p.out_width + column;
                if (CHOSEN) {
                    if (traces[o] == at.y * p.in_width + at.x) sum += dy[o];
                } else if (!EQUALS_SHARE || x[i] == y[o] || x[i] != x[i]) {
                    const int times = times_read(at.y, p.in_height, row * STRIDE_Y - p.pad_top,
                                                 KERNEL_Y, DILATION_Y) *
                                      times_read(at.x, p.in_width, column * STRIDE_X - p.pad_left,
                                                 KERNEL_X, DILATION_X);
                    if (times > 0) sum += dy[o] * times / traces[o];
                }
            }
        }
        dx[i] = sum;
    }
}
