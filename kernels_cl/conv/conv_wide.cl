// Convolution, dense or sparse, with its epilogue, in the wide shape. One work-item makes TILE
// pixels, a work-group's width apart, of ROWS output channels. So neighbours read neighbouring
// pixels and the same weights. Where a work-group has several slices, each takes its share of the
// filter, and they add up their sums in a fixed order. Grid: pixels, blocks of ROWS channels,
// groups. Defines: those of window.cl and epilogue.cl; ROWS; TILE; FORM, as one of the names below.

#include "kernels_cl/conv/epilogue.cl"
#include "kernels_cl/tensor/window.cl"

#define PLAIN 0   // in ONNX's order
#define PACKED 1  // see packed_weights.h
#define SPARSE 2

#define FOR_ROWS(r) UNROLL for (int r = 0; r < ROWS; ++r)
#define FOR_TILE(t) UNROLL for (int t = 0; t < TILE; ++t)

// The first tap of an output's window, and its index in a channel.
typedef struct {
    int top, left, index;
} Corner;

INLINE Corner corner_of(int pixel, Planes p) {
    const Place at = place_of(pixel, p.out_height, p.out_width);
    const int top = at.y * STRIDE_Y - p.pad_top;
    const int left = at.x * STRIDE_X - p.pad_left;
    const Corner corner = {top, left, (at.plane * p.in_height + top) * p.in_width + left};
    return corner;
}

INLINE float tap_value(const __global float* channel, Planes p, Corner corner, int tap) {
    const int down = tap / KERNEL_X * DILATION_Y;
    const int across = tap % KERNEL_X * DILATION_X;
    return within(corner.top + down, p.in_height) & within(corner.left + across, p.in_width)
               ? channel[corner.index + down * p.in_width + across]
               : 0.0f;
}

// The weights of one entry, which are aligned as a vector of up to four is.
INLINE void load_entry(float* to, const __global float* from) {
#if ROWS >= 4
    UNROLL for (int i = 0; i < ROWS / 4; ++i) vstore4(((const __global float4*)from)[i], i, to);
#else
    FOR_ROWS(r) to[r] = from[r];
#endif
}

// Adds `filter`, a weight for each row, times one tap of one channel.
#define ADD_PRODUCTS(channel, tap)                                                         \
    FOR_TILE(t) {                                                                          \
        const float seen = tap_value(x + (channel)*channel_size, planes, corners[t], tap); \
        FOR_ROWS(r) sums[r][t] += filter[r] * seen;                                        \
    }

__kernel void conv(const __global float* x, const __global float* weights,
                   const __global int* starts, const __global int* positions, __global float* y,
                   int16 planes_words, int4 channels_words, __local float* room,
                   EPILOGUE_PARAMETERS) {
    UNPACK(Planes, planes, int16);
    UNPACK(Channels, channels, int4);
    const int width = get_local_size(0);
    const int slice = get_local_id(1), slices = get_local_size(1);
    const int first_pixel = get_group_id(0) * width * TILE + get_local_id(0);
    const int pixels = output_pixels(planes);
    const int group = get_global_id(2);
    const int block = group * get_num_groups(1) + get_group_id(1);
    const int first_output = get_group_id(1) * ROWS;
    const int outputs = min(ROWS, channels.outputs - first_output);
    const int first_channel = group * channels.outputs + first_output;
    const int channel_size = input_pixels(planes);
    x += group * channels.inputs * channel_size;

    // Pixels past the last repeat it, and are dropped.
    Corner corners[TILE];
    FOR_TILE(t) corners[t] = corner_of(min(first_pixel + t * width, pixels - 1), planes);
    float sums[ROWS][TILE];
    FOR_ROWS(r)
    FOR_TILE(t) sums[r][t] = r < outputs && slice == 0 ? BIAS_OF(first_channel + r) : 0.0f;
    float filter[ROWS];
#if FORM == SPARSE
    const int end = first_pixel < pixels ? starts[block + 1] : 0;
    _Pragma("unroll 4") for (int entry = starts[block] + slice; entry < end; entry += slices) {
        const uint position = positions[entry];
        load_entry(filter, weights + (size_t)entry * ROWS);
        ADD_PRODUCTS(position / TAPS, position % TAPS)
    }
#else
    const int filter_size = channels.inputs * TAPS;
    weights += (size_t)(FORM == PLAIN ? first_channel : block * ROWS) * filter_size;
    const int end = first_pixel < pixels ? channels.inputs : 0;
    for (int c = slice; c < end; c += slices) {
        UNROLL_TAPS for (int tap = 0; tap < TAPS; ++tap) {
#if FORM == PLAIN
            FOR_ROWS(r) filter[r] = weights[min(r, outputs - 1) * filter_size + c * TAPS + tap];
#else
            load_entry(filter, weights + (c * TAPS + tap) * ROWS);
#endif
            ADD_PRODUCTS(c, tap)
        }
    }
#endif
    if (slices > 1) {
        room += get_local_id(0);
        FOR_ROWS(r) {
            FOR_TILE(t) room[(slice * TILE + t) * width] = sums[r][t];
            barrier(CLK_LOCAL_MEM_FENCE);
            if (slice == r % slices) {
                FOR_TILE(t) sums[r][t] = room[t * width];
                for (int other = 1; other < slices; ++other)
                    FOR_TILE(t) sums[r][t] += room[(other * TILE + t) * width];
            }
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    }
    FOR_ROWS(r) FOR_TILE(t) {
        const int channel = first_channel + r, pixel = first_pixel + t * width;
        if (r < outputs && pixel < pixels && slice == r % slices)
            FINISH(sums[r][t], channel, y, channel * pixels + pixel, 1);
    }
}
