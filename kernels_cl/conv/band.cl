// Moves a band of a convolution to local memory and back: see band_layout.h.
// Defines: those of epilogue.cl; STRIDE_X; POOL, which is 2 to store the maximum of each 2x2 sums,
// and otherwise 1; FETCHES, which is 1 if the input comes by DMA.

#include "engine/conv/bands_shared.h"
#include "kernels_cl/tensor/epilogue.cl"
#include "kernels_cl/tensor/planes.cl"

#if FETCHES
#define INPUT_SPACE __local
#else
#define INPUT_SPACE __global
#endif

typedef struct {
    Bands all;
    Planes planes;
    int input_size;
    Place first;                // output
    int images, rows, columns;  // fewer at the far edges
    int places;                 // in the stage, from the first output to just past the last
    int vectors;                // that cover them
} Band;

INLINE Band band_at(int index, Bands all, Planes p, int input_channels) {
    const Place at = place_of(index, (p.out_height + all.rows - 1) / all.rows,
                              (p.out_width + all.columns - 1) / all.columns);
    const Place first = {at.plane * all.images, at.y * all.rows, at.x * all.columns};
    const int images = min(all.images, p.count - first.plane);
    const int rows = min(all.rows, p.out_height - first.y);
    const int columns = min(all.columns, p.out_width - first.x);
    const int places = (images - 1) * all.image_pitch + (rows - 1) * all.row_pitch + columns;
    const Band band = {all,     p,      input_channels * input_pixels(p), first, images, rows,
                       columns, places, (places + VEC - 1) / VEC};
    return band;
}

// How many of the `count` positions from `start` on, `stride` apart, are before `limit`.
INLINE int count_before(int limit, int start, int stride, int count) {
    return clamp((limit - start + stride - 1) / stride, 0, count);
}

INLINE void clear(__local float* from, const __local float* end) {
    NO_UNROLL for (; from < end; from += VEC) STORE_WHOLE(__local, floatv, ZERO, from);
}

// Stages one copy of each of `channels`, `pitch` apart. `origin` is the copy's row and column in
// the input, for the first output of all. `base` is where in `x` the first channel would begin.
//
// Rows are written in order, in whole vectors, so what one overhangs is mended by the next. The
// padding is whatever lies between the end of one row and the start of another.
INLINE void stage_copy(__local float* stage, int pitch, const INPUT_SPACE float* x, int base,
                       int channels, const Band* band, int2 origin, const int stride) {
    const Bands all = band->all;
    const Planes p = band->planes;
    const int channel_size = FETCHES ? all.fetched : input_pixels(p);
    const int step = all.stride_y * p.in_width;
    const int height = band->rows + all.halo_y;
    const int width = band->columns + all.halo_x;
    const int extent = band->places + all.halo_y * all.row_pitch + all.halo_x;
    // A CPU follows a few long streams by itself, and not one for each channel.
    const ptrdiff_t ahead = channel_size;
    const int top = band->first.y * all.stride_y + origin.s0;
    const int left = band->first.x * stride + origin.s1;
    const int above = count_before(0, top, all.stride_y, height);
    const int before = count_before(0, left, stride, width);
    const int length = count_before(p.in_width, left, stride, width) - before;
    const int rows = length > 0 ? count_before(p.in_height, top, all.stride_y, height) - above : 0;
    const int corner = (top + above * all.stride_y) * p.in_width + left + before * stride;
    const int last_safe = band->input_size - (length + VEC) * stride;

    for (int c = 0; c < channels; ++c) {
        __local float* start = stage + c * pitch;
        __local float* written = start;
        for (int image = 0; image < band->images; ++image) {
            int at = base + c * channel_size + corner +
                     (band->first.plane + image) * p.in_height * p.in_width;
            __local float* to = start + image * all.image_pitch + above * all.row_pitch + before;
            NO_UNROLL for (int row = 0; row < rows; ++row, at += step, to += all.row_pitch) {
                const INPUT_SPACE float* from = x + at;
                clear(written, to);
                written = to + length;
                if (FETCHES || at > last_safe) {
                    NO_UNROLL for (int i = 0; i < length; ++i) to[i] = from[i * stride];
                    continue;
                }
#if !FETCHES
                NO_UNROLL for (ptrdiff_t i = 0; i < length; i += VEC) {
                    PREFETCH(from + i * stride + ahead);
                    STORE_WHOLE(__local, floatv, load_strided(from + i * stride, stride), to + i);
                }
#endif
            }
        }
        clear(written, start + extent);
    }
}

NO_INLINE void stage_band(__local float* stage, const INPUT_SPACE float* x,
                          const __global int* origins, int base, int channels, const Band* band) {
    const int copies = band->all.copies;
    const int pitch = band->all.copy_pitch;
    for (int copy = 0; copy < copies; ++copy) {
        stage_copy(stage + copy * pitch, copies * pitch, x, base, channels, band,
                   vload2(copy, origins), STRIDE_X);
    }
}

// NaN wins, as in pool.cl.
INLINE floatv larger(floatv a, floatv b) {
    return (a > b) | (a != a) ? a : b;
}

INLINE floatv pooled_sums(const __local float* from, int pitch) {
    if (POOL == 1) return LOAD(from);
    const floatv left = larger(LOAD(from), LOAD(from + pitch));
    const floatv right = larger(LOAD(from + VEC), LOAD(from + VEC + pitch));
    return larger((floatv)(left.even, right.even), (floatv)(left.odd, right.odd));
}

// A row ends with a vector that is moved back to fit. One shorter than a vector overhangs into what
// this work-item writes next, as far as `end`.
INLINE void store_rows(__global float* y, ptrdiff_t at, ptrdiff_t end, ptrdiff_t width,
                       ptrdiff_t ahead, const __local float* from, ptrdiff_t pitch, int rows,
                       ptrdiff_t columns, int channel, float start, EPILOGUE_PARAMETERS) {
#define STORE_AT(i, count) \
    FINISH(pooled_sums(from + (i)*POOL, pitch) + start, channel, y, at + (i), count)
#define FOR_ROWS_WHILE(condition) \
    NO_UNROLL for (; rows > 0 && (condition); --rows, from += POOL * pitch, at += width)
    if (columns < VEC) {
        FOR_ROWS_WHILE(at + VEC <= end) STORE_AT(0, VEC);
        FOR_ROWS_WHILE(true) STORE_AT(0, columns);
    } else if (columns <= 2 * VEC) {
        FOR_ROWS_WHILE(true) {
            PREFETCH(y + at + ahead);
            STORE_AT(0, VEC);
            STORE_AT(columns - VEC, VEC);
        }
    } else {
        FOR_ROWS_WHILE(true) {
            NO_UNROLL for (ptrdiff_t i = 0; i < columns - VEC; i += VEC) {
                PREFETCH(y + at + i + ahead);
                if (residual) PREFETCH(residual + at + i + ahead);
                STORE_AT(i, VEC);
            }
            STORE_AT(columns - VEC, VEC);
        }
    }
}

NO_INLINE void store_band(__global float* y, const __local float* sums, int first_channel,
                          int channels, const Band* band, EPILOGUE_PARAMETERS) {
    const Bands all = band->all;
    const int images = band->images;
    const int rows = band->rows / POOL;
    const int columns = band->columns / POOL;
    const int height = band->planes.out_height / POOL;
    const int width = band->planes.out_width / POOL;
    const int pixels = band->planes.count * height * width;
    const int first =
        (band->first.plane * height + band->first.y / POOL) * width + band->first.x / POOL;
    const int run = columns == width ? images * rows * width : 0;
    for (int m = 0; m < channels; ++m) {
        const int channel = first_channel + m;
        const int at = channel * pixels + first;
        const int end = at + run * (run == pixels ? channels - m : 1);
        for (int image = 0; image < images; ++image) {
            store_rows(y, at + image * rows * width, end, width, pixels,
                       sums + m * all.sum_pitch + image * all.image_pitch, all.row_pitch, rows,
                       columns, channel, BIAS_OF(channel), EPILOGUE_ARGUMENTS);
        }
    }
}
