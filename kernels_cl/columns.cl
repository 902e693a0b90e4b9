// A convolution's input as a matrix, with a row for each channel and tap and a column for each
// output pixel. One work-item writes a piece of one row. Grid: pieces, rows. Defines: those of
// window.cl.

#include "kernels_cl/window.cl"

__kernel void to_columns(const __global float* x, __global float* columns, Planes planes,
                         int piece) {
    const int row = get_global_id(1);
    const int tap = row % TAPS;
    const int pixels = output_pixels(planes);
    x += row / TAPS * input_pixels(planes);
    FOR_PIECE(pixel, pixels, piece, 1) {
        const Place at = place_of(pixel, planes.out_height, planes.out_width);
        const int in_y = at.y * STRIDE_Y - planes.pad_top + tap / KERNEL_X * DILATION_Y;
        const int in_x = at.x * STRIDE_X - planes.pad_left + tap % KERNEL_X * DILATION_X;
        const bool inside =
            in_y >= 0 && in_y < planes.in_height && in_x >= 0 && in_x < planes.in_width;
        columns[row * pixels + pixel] =
            inside ? x[(at.plane * planes.in_height + in_y) * planes.in_width + in_x] : 0.0f;
    }
}

// The output whose tap reads `offset` past the start of its window, or -1.
INLINE int reader(int offset, const int stride, int outputs) {
    return offset >= 0 && offset % stride == 0 && offset / stride < outputs ? offset / stride : -1;
}

#if WIDE

// The transpose: each input gathers the columns' entries that were copies of it. Grid: pieces,
// channels.
__kernel void from_columns(const __global float* columns, __global float* dx, Planes planes,
                           int piece) {
    const int channel = get_global_id(1);
    const int pixels = output_pixels(planes);
    columns += channel * TAPS * pixels;
    FOR_PIECE(pixel, input_pixels(planes), piece, 1) {
        const Place at = place_of(pixel, planes.in_height, planes.in_width);
        float sum = 0.0f;
        for (int ky = 0; ky < KERNEL_Y; ++ky) {
            const int y =
                reader(at.y + planes.pad_top - ky * DILATION_Y, STRIDE_Y, planes.out_height);
            for (int kx = 0; y >= 0 && kx < KERNEL_X; ++kx) {
                const int x =
                    reader(at.x + planes.pad_left - kx * DILATION_X, STRIDE_X, planes.out_width);
                const int output = (at.plane * planes.out_height + y) * planes.out_width + x;
                if (x >= 0) sum += columns[(ky * KERNEL_X + kx) * pixels + output];
            }
        }
        dx[channel * input_pixels(planes) + pixel] = sum;
    }
}

#else

// The same, a row of the input at a time: each tap that reaches it adds a run of its columns.
// Grid: pieces of the rows, channels.
__kernel void from_columns(const __global float* columns, __global float* dx, Planes planes,
                           int piece) {
    const int channel = get_global_id(1);
    const int pixels = output_pixels(planes);
    columns += channel * TAPS * pixels;
    FOR_PIECE(row, planes.count * planes.in_height, piece, 1) {
        __global float* restrict sums = dx + channel * input_pixels(planes) + row * planes.in_width;
        for (int x = 0; x < planes.in_width; x += VEC)
            store_up_to(ZERO, sums + x, planes.in_width - x);
        for (int ky = 0; ky < KERNEL_Y; ++ky) {
            const int y = reader(row % planes.in_height + planes.pad_top - ky * DILATION_Y,
                                 STRIDE_Y, planes.out_height);
            const int start = (row / planes.in_height * planes.out_height + y) * planes.out_width;
            for (int kx = 0; y >= 0 && kx < KERNEL_X; ++kx) {
                const __global float* restrict run =
                    columns + (ky * KERNEL_X + kx) * pixels + start;
                const int left = kx * DILATION_X - planes.pad_left;
                const int first = (max(0, -left) + STRIDE_X - 1) / STRIDE_X;
                const int end = min(planes.out_width,
                                    (max(0, planes.in_width - left) + STRIDE_X - 1) / STRIDE_X);
                for (int x = first; x < end; ++x) sums[left + x * STRIDE_X] += run[x];
            }
        }
    }
}

#endif
