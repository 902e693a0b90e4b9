// A convolution's input as a matrix, with a row for each channel and tap and a column for each
// output pixel. Defines: those of window.cl.

#include "kernels_cl/tensor/window.cl"

// The output whose tap reads `offset` past the start of its window, or -1.
INLINE int reader(int offset, const int stride, int outputs) {
    return offset >= 0 && offset % stride == 0 && offset / stride < outputs ? offset / stride : -1;
}

#if WIDE

// Grid: pieces of a row of the matrix, rows.
__kernel void to_columns(const __global float* x, __global float* columns, int16 planes_words,
                         int piece) {
    UNPACK(Planes, planes, int16);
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

// The transpose: each input gathers the columns' entries that were copies of it. Grid: pieces,
// channels.
__kernel void from_columns(const __global float* columns, __global float* dx, int16 planes_words,
                           int piece) {
    UNPACK(Planes, planes, int16);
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

// The outputs of a row whose tap `kx` is inside the input, from the first to just past the last.
INLINE int2 inside_run(int kx, Planes planes) {
    const int left = kx * DILATION_X - planes.pad_left;
    const int2 limits = max((int2)(-left, planes.in_width - left), (int2)0);
    return min((limits + STRIDE_X - 1) / STRIDE_X, (int2)planes.out_width);
}

// A row of the output at a time. Grid: pieces of those rows, rows of the matrix.
__kernel void to_columns(const __global float* x, __global float* columns, int16 planes_words,
                         int piece) {
    UNPACK(Planes, planes, int16);
    const int tap = get_global_id(1) % TAPS;
    const int2 inside = inside_run(tap % KERNEL_X, planes);
    const int left = tap % KERNEL_X * DILATION_X - planes.pad_left;
    x += get_global_id(1) / TAPS * input_pixels(planes);
    columns += get_global_id(1) * output_pixels(planes);
    FOR_PIECE(row, planes.count * planes.out_height, piece, 1) {
        const int y =
            row % planes.out_height * STRIDE_Y - planes.pad_top + tap / KERNEL_X * DILATION_Y;
        const int from = (row / planes.out_height * planes.in_height + y) * planes.in_width + left;
        const int end = y >= 0 && y < planes.in_height ? inside.s1 : 0;
        __global float* to = columns + row * planes.out_width;
        int i = 0;
        NO_UNROLL for (; i < inside.s0; ++i) to[i] = 0.0f;
        for (; i + VEC + (STRIDE_X > 1) <= end; i += VEC)
            STORE_WHOLE(__global, floatv, load_strided(x + from + i * STRIDE_X, STRIDE_X), to + i);
        NO_UNROLL for (; i < planes.out_width; ++i) to[i] = i < end ? x[from + i * STRIDE_X] : 0.0f;
    }
}

// The transpose, a row of the input at a time: each tap that reaches it adds a run of its columns.
// Grid: pieces of the rows, channels.
__kernel void from_columns(const __global float* columns, __global float* dx, int16 planes_words,
                           int piece) {
    UNPACK(Planes, planes, int16);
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
                const int2 inside = inside_run(kx, planes);
                for (int x = inside.s0; x < inside.s1; ++x) sums[left + x * STRIDE_X] += run[x];
            }
        }
    }
}

#endif
