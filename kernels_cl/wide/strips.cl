// A window over each plane by itself, in the wide shape. One work-item makes a strip: STRIP outputs
// below one another, which share the rows that they read. Neighbours read neighbouring columns.
// Grid: columns, and the strips of all planes.
// Defines: those of window.cl and elements.cl; STRIP, which is 1 unless the taps are unrolled and
// undilated; KIND, as one of the names below; IN_PAIRS, if floats are loaded two at a time from
// even columns, and then SKEW, which is 1 if the windows begin at odd ones.

#include "kernels_cl/tensor/window.cl"
#include "kernels_cl/wide/elements.cl"

#define DEPTHWISE 0
#define MAXIMUM 1
#define AVERAGE 2
#define PADDED_AVERAGE 3
#define BYTE_MAXIMUM 4

#define FOR_STRIP(t) UNROLL for (int t = 0; t < STRIP; ++t)

#if KIND == BYTE_MAXIMUM
typedef uint Value;
#define TAKE(so_far, seen, tap) as_uint(max(as_uchar4(so_far), as_uchar4(seen)))
#elif KIND == MAXIMUM
typedef float Value;
#define TAKE(so_far, seen, tap) ((so_far == so_far) & !(seen <= so_far) ? seen : so_far)
#else
typedef float Value;
#define TAKE(so_far, seen, tap) (KIND == DEPTHWISE ? so_far + weights[tap] * seen : so_far + seen)
#endif
#define NOTHING (KIND == MAXIMUM ? (Value)-INFINITY : (Value)0)

// How many of a window's places along one axis an average counts.
INLINE int counted(int first, const int taps, const int dilation, int size, int before, int after) {
    const int padded = KIND == PADDED_AVERAGE;
    int count = 0;
    for (int tap = 0; tap < taps; ++tap) {
        count = count_if(count, within(first + tap * dilation + padded * before,
                                       size + padded * (before + after)));
    }
    return count;
}

__kernel void strips(const __global X* restrict x, const __global float* restrict weights,
                     __global Y* restrict y, int16 p_words, int channels, EPILOGUE_PARAMETERS) {
    UNPACK(Planes, p, int16);
    const int column = get_global_id(0);
    const int in_a_plane = (p.out_height + STRIP - 1) / STRIP;
    const int plane = (int)get_global_id(1) / in_a_plane;
    const int first_row = (int)get_global_id(1) % in_a_plane * STRIP;
    const int channel = plane / p.count;
    if (column >= p.out_width || channel >= channels) return;
    const int top = first_row * STRIDE_Y - p.pad_top, left = column * STRIDE_X - p.pad_left;
#if IN_PAIRS
    const __global float2* pairs =
        (const __global float2*)x +
        ((plane * p.in_height + top) * (p.in_width / 2) + column - (p.pad_left + 1) / 2);
    float2 pair;
#endif
    x += (plane * p.in_height + top) * p.in_width + left;
    if (KIND == DEPTHWISE) weights += channel * TAPS;

    Value made[STRIP];
    FOR_STRIP(t) made[t] = NOTHING;
    UNROLL_TAPS for (int row = 0; row < (STRIP - 1) * STRIDE_Y + KERNEL_Y; ++row) {
        const int in_rows = within(top + row * DILATION_Y, p.in_height);
        UNROLL_TAPS for (int across = 0; across < KERNEL_X; ++across) {
#if IN_PAIRS
            const int odd = (across + SKEW) % 2;
            if (across == 0 || !odd) {
                pair = in_rows & within(left + across, p.in_width)
                           ? pairs[row * DILATION_Y * (p.in_width / 2) + (across + SKEW) / 2]
                           : (float2)NOTHING;
            }
            const Value seen = odd ? pair.y : pair.x;
#else
            const int at = row * DILATION_Y * p.in_width + across * DILATION_X;
            const Value seen =
                in_rows & within(left + across * DILATION_X, p.in_width) ? READ_X(x, at) : NOTHING;
#endif
            FOR_STRIP(t) {
                const int down = row - t * STRIDE_Y;
                if (down >= 0 && down < KERNEL_Y)
                    made[t] = TAKE(made[t], seen, down * KERNEL_X + across);
            }
        }
    }
    FOR_STRIP(t) {
        if (first_row + t >= p.out_height) return;
        const int at = (plane * p.out_height + first_row + t) * p.out_width + column;
#if KIND == DEPTHWISE
        FINISH_WIDE(made[t] + BIAS_OF(channel), channel, at);
#elif KIND == AVERAGE || KIND == PADDED_AVERAGE
        const int count = counted(top + t * STRIDE_Y, KERNEL_Y, DILATION_Y, p.in_height, p.pad_top,
                                  p.pad_bottom) *
                          counted(left, KERNEL_X, DILATION_X, p.in_width, p.pad_left, p.pad_right);
        WRITE_Y(made[t] / count, y, at);
#else
        WRITE_Y(made[t], y, at);
#endif
    }
}

#if KIND == DEPTHWISE

// The transpose, from the outputs `x` of such a convolution to its inputs `y`, one a work-item. It
// goes over the outputs that can reach it, so a stride costs nothing. Grid: columns, all rows.
__kernel void transposed(const __global X* restrict x, const __global float* restrict weights,
                         __global Y* restrict y, int16 p_words, int channels, EPILOGUE_PARAMETERS) {
    UNPACK(Planes, p, int16);
    const int column = get_global_id(0);
    const int plane = (int)get_global_id(1) / p.in_height;
    const int channel = plane / p.count;
    if (column >= p.in_width || channel >= channels) return;
    const uint below = (int)get_global_id(1) % p.in_height + p.pad_top,
               beside = column + p.pad_left;
    x += plane * p.out_height * p.out_width;
    weights += channel * TAPS;
    float sum = BIAS_OF(channel);
    UNROLL_TAPS for (int i = 0; i <= (KERNEL_Y - 1) * DILATION_Y / STRIDE_Y; ++i) {
        const int row = below / STRIDE_Y - i;
        const uint down = below % STRIDE_Y + i * STRIDE_Y;
        if (!within(row, p.out_height) || down % DILATION_Y != 0 || down / DILATION_Y >= KERNEL_Y)
            continue;
        UNROLL_TAPS for (int j = 0; j <= (KERNEL_X - 1) * DILATION_X / STRIDE_X; ++j) {
            const int source = beside / STRIDE_X - j;
            const uint across = beside % STRIDE_X + j * STRIDE_X;
            if (within(source, p.out_width) && across % DILATION_X == 0 &&
                across / DILATION_X < KERNEL_X) {
                sum += weights[down / DILATION_Y * KERNEL_X + across / DILATION_X] *
                       READ_X(x, row * p.out_width + source);
            }
        }
    }
    FINISH_WIDE(sum, channel, (int)get_global_id(1) * p.in_width + column);
}

#endif
