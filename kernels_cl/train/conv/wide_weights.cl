// The weight gradient of a convolution, in the wide shape. A work-group takes ROWS output channels,
// COLUMNS positions of their filters, and a slice of the pixels. Its members take neighbouring
// pixels, and at the end add up their sums in a fixed order. add_slices then adds the slices.
// Grid: tiles of a group's weights, slices, groups. Defines: those of window.cl; ROWS, COLUMNS.

#include "kernels_cl/tensor/window.cl"

#define FOR_ROWS(r) UNROLL for (int r = 0; r < ROWS; ++r)
#define FOR_COLUMNS(c) UNROLL for (int c = 0; c < COLUMNS; ++c)

// `room` has a row for each sum, one longer than the work-group.
__kernel void wide_weights(const __global float* restrict x, const __global float* restrict dy,
                           __global float* restrict dw, int16 p_words, int4 channels_words,
                           int slice_pixels, __local float* room) {
    UNPACK(Planes, p, int16);
    UNPACK(Channels, channels, int4);
    const int members = get_local_size(0), rank = get_local_id(0);
    const int slice = get_group_id(1), group = get_group_id(2);
    const int filter_size = channels.inputs * TAPS;
    const int tiles_across = (filter_size + COLUMNS - 1) / COLUMNS;
    const int first_output = (int)get_group_id(0) / tiles_across * ROWS;
    const int across = (int)get_group_id(0) % tiles_across;
    const int pixels = output_pixels(p);
    x += group * channels.inputs * input_pixels(p);
    dy += group * channels.outputs * pixels;

    // Rows and columns past the last repeat it, and are dropped.
    int rows[ROWS], offsets[COLUMNS], downs[COLUMNS], sides[COLUMNS];
    FOR_ROWS(r) rows[r] = min(first_output + r, channels.outputs - 1) * pixels;
    FOR_COLUMNS(c) {
        const int position = min(across * COLUMNS + c, filter_size - 1);
        const int tap = COLUMNS == TAPS ? c : position % TAPS;
        downs[c] = tap / KERNEL_X * DILATION_Y - p.pad_top;
        sides[c] = tap % KERNEL_X * DILATION_X - p.pad_left;
        offsets[c] = (COLUMNS == TAPS ? across : position / TAPS) * input_pixels(p) +
                     downs[c] * p.in_width + sides[c];
    }
    float sums[ROWS][COLUMNS];
    FOR_ROWS(r) FOR_COLUMNS(c) sums[r][c] = 0.0f;
    const int end = min(pixels, (slice + 1) * slice_pixels);
    int pixel = slice * slice_pixels + rank;
    Place at = place_of(pixel, p.out_height, p.out_width);
    const Place step = place_of(members, p.out_height, p.out_width);
    for (; pixel < end; pixel += members) {
        const int top = at.y * STRIDE_Y, left = at.x * STRIDE_X;
        const __global float* corner = x + ((at.plane * p.in_height + top) * p.in_width + left);
        float gradients[ROWS];
        FOR_ROWS(r) gradients[r] = dy[rows[r] + pixel];
        FOR_COLUMNS(c) {
            const float seen =
                within(top + downs[c], p.in_height) & within(left + sides[c], p.in_width)
                    ? corner[offsets[c]]
                    : 0.0f;
            FOR_ROWS(r) sums[r][c] += gradients[r] * seen;
        }
        const bool next_row = at.x + step.x >= p.out_width;
        at.x += next_row ? step.x - p.out_width : step.x;
        at.y += next_row ? step.y + 1 : step.y;
        at.plane += at.y >= p.out_height ? step.plane + 1 : step.plane;
        at.y -= at.y >= p.out_height ? p.out_height : 0;
    }

    FOR_ROWS(r) FOR_COLUMNS(c) room[(r * COLUMNS + c) * (members + 1) + rank] = sums[r][c];
    barrier(CLK_LOCAL_MEM_FENCE);
    dw += (slice * channels.groups + group) * channels.outputs * filter_size;
    for (int i = rank; i < ROWS * COLUMNS; i += members) {
        float total = 0.0f;
        for (int member = 0; member < members; ++member) total += room[i * (members + 1) + member];
        const int m = first_output + i / COLUMNS, position = across * COLUMNS + i % COLUMNS;
        if (m < channels.outputs && position < filter_size) dw[m * filter_size + position] = total;
    }
}
