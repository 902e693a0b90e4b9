// Convolution, dense or sparse, with its ending, in the wide shape. One work-item makes TILE
// pixels, WIDTH apart, of ROWS output channels. So the WIDTH work-items of a wave read neighbouring
// pixels and the same vector of weights, and go through the same lists. A work-group's second axis
// has its waves, so its size needs no compile. If it is SLICED, the waves of `slice_count` slices
// have the same pixels. Each takes a share of each list, and they add up their sums in a fixed
// order; only that uses local memory. Grid: pixels, blocks of ROWS channels, groups.
// Defines: those of window.cl and numbers.cl; TILE; WIDTH; SLICED; SPARSE; FLAT and POINTWISE, as
// in engine/tensor/planes.h; HALF_RUN, the most products that are added up in halves.

#include "kernels_cl/tensor/window.cl"
#include "kernels_cl/wide/numbers.cl"

#define FOR_TILE(t) UNROLL for (int t = 0; t < TILE; ++t)

// Where an output's window begins. `outside` has a bit for each of its rows and then each of its
// columns that is padding, if they fit.
typedef struct {
    int top, left, index;
    uint outside;
} Corner;
#define HAS_BITS (KERNEL_Y + KERNEL_X <= 32)

// A pixel past the last sees only padding.
INLINE Corner corner_of(int pixel, Planes p) {
    const bool past = pixel >= output_pixels(p);
    Corner corner = {p.in_height, 0, 0, past ? ~0u : 0u};
    if (POINTWISE || past) return corner;
    const Place at = place_of(pixel, p.out_height, p.out_width);
    corner.top = at.y * STRIDE_Y - p.pad_top;
    corner.left = at.x * STRIDE_X - p.pad_left;
    corner.index = (at.plane * p.in_height + corner.top) * p.in_width + corner.left;
#if HAS_BITS
    UNROLL for (int y = 0; y < KERNEL_Y; ++y) corner.outside |=
        within(corner.top + y * DILATION_Y, p.in_height) ? 0u : 1u << y;
    UNROLL for (int x = 0; x < KERNEL_X; ++x) corner.outside |=
        within(corner.left + x * DILATION_X, p.in_width) ? 0u : 1u << (KERNEL_Y + x);
#endif
    return corner;
}

INLINE bool is_inside(Corner corner, Planes p, int down, int across) {
#if HAS_BITS
    return (corner.outside & (1u << down | 1u << (KERNEL_Y + across))) == 0;
#else
    return within(corner.top + down * DILATION_Y, p.in_height) &
           within(corner.left + across * DILATION_X, p.in_width);
#endif
}

// A sparse block has a list for each tap, whose items are entries: see engine/conv/tap_lists.h. A
// dense one has a single list, whose items are channels.
#define LISTS (SPARSE ? TAPS : 1)
#if NUMBERS == HALVES
#define RUN_ITEMS (SPARSE ? HALF_RUN : HALF_RUN / TAPS)
#define RUNNING(t) run[t]
#else
#define RUNNING(t) sums[t]
#endif

#if TAPS == 1
#define UNROLL_ITEMS _Pragma("unroll 4")
#elif SPARSE
#define UNROLL_ITEMS _Pragma("unroll 2")
#else
#define UNROLL_ITEMS NO_UNROLL
#endif

#if TAPS <= 9
#define UNROLL_ROWS UNROLL
#else
#define UNROLL_ROWS NO_UNROLL
#endif

#define ADD_TAP(entry_number, channel, down, across)                                              \
    {                                                                                             \
        const Entry entry = ENTRY(weights, entry_number);                                         \
        const __global X* from = x + ((int)(channel)*channel_size +                               \
                                      down * DILATION_Y * planes.in_width + across * DILATION_X); \
        FOR_TILE(t) {                                                                             \
            const Seen seen = is_inside(corners[t], planes, down, across)                         \
                                  ? SEE(from, FLAT ? t * WIDTH : corners[t].index)                \
                                  : (Seen)PADDING;                                                \
            ADD_PRODUCTS(RUNNING(t), entry, seen);                                                \
        }                                                                                         \
    }

__kernel void conv(const __global X* restrict x, const __global WEIGHT* restrict weights,
                   const __global int* restrict starts, const __global uint* restrict positions,
                   __global Y* restrict y, int16 planes_words, int4 channels_words, int slice_count,
                   __local Sum* room, ENDING_PARAMETERS) {
    UNPACK(Planes, planes, int16);
    UNPACK(Channels, channels, int4);
    BEGIN_ENDING;
    const int slices = SLICED ? slice_count : 1;
    const int slice = (int)get_local_id(1) % slices, wave = (int)get_local_id(1) / slices;
    const int waves = (int)get_local_size(1) / slices;
    const int wave_start = ((int)get_group_id(0) * waves + wave) * (WIDTH * TILE);
    const int pixels = output_pixels(planes);
    if (!SLICED && wave_start >= pixels) return;
    const int first_pixel = wave_start + (int)get_local_id(0);
    const int channel_size = input_pixels(planes);
    const int group = get_group_id(2);
    const int block = group * get_num_groups(1) + get_group_id(1);
    x += group * channels.inputs * channel_size;
    if (FLAT) x += first_pixel - planes.pad_top * planes.in_width - planes.pad_left;

    Corner corners[TILE];
    Sums sums[TILE];
    FOR_TILE(t) {
        corners[t] = corner_of(first_pixel + t * WIDTH, planes);
        sums[t] = 0;
    }
    NO_UNROLL for (int list = 0; list < LISTS; ++list) {
        const int last = SPARSE ? starts[block * LISTS + list + 1] : channels.inputs;
        int item = slice + (SPARSE ? starts[block * LISTS + list] : 0);
#if NUMBERS == HALVES
        while (item < last) {
            const int end = min(last, item + RUN_ITEMS * slices);
            Entry run[TILE];
            FOR_TILE(t) run[t] = 0;
#else
        {
            const int end = last;
#endif
            UNROLL_ITEMS for (; item < end; item += slices) {
#if SPARSE
                const int down = list / KERNEL_X, across = list % KERNEL_X;
                ADD_TAP(item, positions[item], down, across)
#else
                const int first_entry = (block * channels.inputs + item) * TAPS;
                UNROLL_ROWS for (int down = 0; down < KERNEL_Y; ++down) {
                    UNROLL_TAPS for (int across = 0; across < KERNEL_X; ++across) {
                        ADD_TAP(first_entry + down * KERNEL_X + across, item, down, across)
                    }
                }
#endif
            }
#if NUMBERS == HALVES
            FOR_TILE(t) sums[t] += IN_ROWS(convert_float)(run[t]);
#endif
        }
    }

    const int first_output = get_group_id(1) * ROWS;
    const int outputs = min(ROWS, channels.outputs - first_output);
    const int first_channel = group * channels.outputs + first_output;
#if NUMBERS != BYTES
    // They are loaded here, since under a test of the pixel each work-item would load its own.
    if (NUMBERS != FLOATS) FOR_TILE(t) sums[t] *= for_rows(scales + first_channel, outputs);
    if (bias && slice == 0) FOR_TILE(t) sums[t] += for_rows(bias + first_channel, outputs);
#endif
    FOR_TILE(t) {
        const int pixel = first_pixel + t * WIDTH;
        Sum each[ROWS];
        SPREAD(sums[t], each);
#if SLICED
        __local Sum* column = room + (wave * ROWS * slices * WIDTH + (int)get_local_id(0));
        if (t > 0) barrier(CLK_LOCAL_MEM_FENCE);
        UNROLL for (int r = 0; r < ROWS; ++r) column[(r * slices + slice) * WIDTH] = each[r];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int r = slice * UNIT; r < outputs && pixel < pixels; r += slices * UNIT) {
            Sum totals[UNIT] = {0};
            for (int other = 0; other < slices; ++other) {
                UNROLL for (int i = 0; i < UNIT; ++i) totals[i] +=
                    column[((r + i) * slices + other) * WIDTH];
            }
            END(totals, first_channel + r, pixel);
        }
#else
        UNROLL for (int r = 0; r < ROWS; r += UNIT) {
            if (r < outputs && pixel < pixels) END(each + r, first_channel + r, pixel);
        }
#endif
    }
}
