// Convolution, dense or sparse, with its epilogue, in the wide shape. One work-item makes one
// pixel of ROWS output channels, so neighbours read neighbouring pixels and the same weights. Grid:
// pixels, blocks of ROWS channels, groups. Defines: those of window.cl and epilogue.cl; ROWS;
// SPARSE.

#include "kernels_cl/conv/epilogue.cl"
#include "kernels_cl/tensor/window.cl"

#define FOR_ROWS(r) UNROLL for (int r = 0; r < ROWS; ++r)

// What one tap of the window whose corner is (top, left) sees in `plane`.
INLINE float tap_value(const __global float* plane, Planes planes, int top, int left, int tap) {
    const int y = top + tap / KERNEL_X * DILATION_Y;
    const int x = left + tap % KERNEL_X * DILATION_X;
    return within(y, planes.in_height) && within(x, planes.in_width)
               ? plane[y * planes.in_width + x]
               : 0.0f;
}

__kernel void conv(const __global float* x, const __global float* weights,
#if SPARSE
                   const __global int* starts, const __global int* positions,
#endif
                   __global float* y, Planes planes, Channels channels, EPILOGUE_PARAMETERS) {
    const int pixel = get_global_id(0);
    const int pixels = output_pixels(planes);
    if (pixel >= pixels) return;
    const int group = get_global_id(2);
    const int first_output = get_global_id(1) * ROWS;
    const int outputs = min(ROWS, channels.outputs - first_output);
    const int first_channel = group * channels.outputs + first_output;

    const Place at = place_of(pixel, planes.out_height, planes.out_width);
    const int top = at.y * STRIDE_Y - planes.pad_top;
    const int left = at.x * STRIDE_X - planes.pad_left;
    const int channel_size = input_pixels(planes);
    x += group * channels.inputs * channel_size + at.plane * planes.in_height * planes.in_width;

    float sums[ROWS];
    FOR_ROWS(r) sums[r] = r < outputs ? BIAS_OF(first_channel + r) : 0.0f;
#if SPARSE
    const int block = group * get_global_size(1) + get_global_id(1);
    for (int entry = starts[block]; entry < starts[block + 1]; ++entry) {
        const int row = positions[entry];
        const float seen = tap_value(x + row / TAPS * channel_size, planes, top, left, row % TAPS);
        FOR_ROWS(r) sums[r] += weights[(size_t)entry * ROWS + r] * seen;
    }
#else
    const int filter_size = channels.inputs * TAPS;
    weights += first_channel * filter_size;
    for (int c = 0; c < channels.inputs; ++c, x += channel_size, weights += TAPS) {
        for (int tap = 0; tap < TAPS; ++tap) {
            const float seen = tap_value(x, planes, top, left, tap);
            FOR_ROWS(r) sums[r] += weights[min(r, outputs - 1) * filter_size + tap] * seen;
        }
    }
#endif
    FOR_ROWS(r) {
        if (r < outputs)
            FINISH(sums[r], first_channel + r, y, (first_channel + r) * pixels + pixel, 1);
    }
}
