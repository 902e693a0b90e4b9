// Puts the phases of an input gradient together: see phases.h. Defines: STRIDE_Y, STRIDE_X.

#include "kernels_cl/device/vector.cl"

#if WIDE

// Grid: the pixels of dx, channels in a group, groups.
__kernel void interleave(const __global float* phases, const __global int* numbers,
                         __global float* dx, int count, int height, int width, int phase_channels) {
    const int i = get_global_id(0), channel = get_global_id(1), channels = get_global_size(1);
    if (i >= count * height * width) return;
    const int group = get_global_id(2);
    const int x = i % width, y = i / width % height, plane = i / width / height;
    const int rows = (height + STRIDE_Y - 1) / STRIDE_Y;
    const int columns = (width + STRIDE_X - 1) / STRIDE_X;
    const int number = numbers[y % STRIDE_Y * STRIDE_X + x % STRIDE_X];
    const int source = (group * phase_channels + number * channels + channel) * count + plane;
    dx[(group * channels + channel) * count * height * width + i] =
        number < 0 ? 0.0f : phases[(source * rows + y / STRIDE_Y) * columns + x / STRIDE_X];
}

#else

// One work-item makes a channel of dx. Grid: channels in a group, groups.
__kernel void interleave(const __global float* phases, const __global int* numbers,
                         __global float* dx, int count, int height, int width, int phase_channels) {
    const int channels = get_global_size(0);
    const int rows = (height + STRIDE_Y - 1) / STRIDE_Y;
    const int columns = (width + STRIDE_X - 1) / STRIDE_X;
    const int pixels = count * rows * columns;
    phases += (get_global_id(1) * phase_channels + get_global_id(0)) * pixels;
    dx += (get_global_id(1) * channels + get_global_id(0)) * count * height * width;
    for (int plane = 0; plane < count; ++plane) {
        for (int y = 0; y < height; ++y, dx += width) {
            const __global int* row_numbers = numbers + y % STRIDE_Y * STRIDE_X;
            const __global float* row = phases + (plane * rows + y / STRIDE_Y) * columns;
            int done = 0;
#if STRIDE_X == 2
            for (; done + 8 <= width; done += 8) {
                float8 both = 0.0f;
                if (row_numbers[0] >= 0)
                    both.even = vload4(0, row + row_numbers[0] * channels * pixels + done / 2);
                if (row_numbers[1] >= 0)
                    both.odd = vload4(0, row + row_numbers[1] * channels * pixels + done / 2);
                vstore8(both, 0, dx + done);
            }
#endif
            NO_UNROLL for (int x = done; x < width; ++x) {
                const int number = row_numbers[x % STRIDE_X];
                dx[x] = number < 0 ? 0.0f : row[number * channels * pixels + x / STRIDE_X];
            }
        }
    }
}

#endif
