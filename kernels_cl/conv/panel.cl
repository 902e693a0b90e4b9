// Packs what a run of a convolution's output pixels reads into a panel in local memory: one row for
// each input channel and tap, one column for each pixel, zeros for padding. Whatever the window,
// the arithmetic then sees aligned vectors in the first-level cache, and a weight is a row number.
// Defines: those of window.cl; FLAT (stride 1 and equal sizes in and out, so that neighbouring
// pixels read neighbouring addresses even across rows and images).

#include "kernels_cl/tensor/window.cl"

// Without FLAT a vector is stored wherever an output row starts, and may overhang the panel's row.
#define PANEL_PITCH(vectors) ((vectors) + !FLAT)

// How far each lane is from lane 0 in columns and rows, both wrapped to the output's size.
typedef struct {
    intv x, y;
} LaneSteps;

INLINE LaneSteps lane_steps(Planes planes) {
    int xs[VEC], ys[VEC];
    int x = 0, y = 0;
    NO_UNROLL for (int lane = 0; lane < VEC; ++lane) {
        xs[lane] = x;
        ys[lane] = y;
        if (++x == planes.out_width) {
            x = 0;
            if (++y == planes.out_height) y = 0;
        }
    }
    const LaneSteps steps = {LOAD(xs), LOAD(ys)};
    return steps;
}

// The tensor that panels are packed from.
typedef struct {
    const __global float* values;
    int size;
    Planes planes;
    LaneSteps steps;
} PanelSource;

INLINE PanelSource panel_source(const __global float* values, Planes planes, Channels channels) {
    const PanelSource source = {values, channels.groups * channels.inputs * input_pixels(planes),
                                planes, lane_steps(planes)};
    return source;
}

// Rows of a larger window are unrolled only one by one, or their masks would not fit the registers.
#if TAPS <= 9
#define UNROLL_ROWS UNROLL
#else
#define UNROLL_ROWS NO_UNROLL
#endif
#if KERNEL_X <= 11
#define UNROLL_COLUMNS UNROLL
#else
#define UNROLL_COLUMNS NO_UNROLL
#endif

// Runs `statement` for each tap, with its `offset` in the input, its `mask`, and its row at `to`.
#define FOR_TAPS(statement)                                                         \
    UNROLL_ROWS for (int ky = 0; ky < KERNEL_Y; ++ky) {                             \
        UNROLL_COLUMNS for (int kx = 0; kx < KERNEL_X; ++kx, to += pitch * VEC) {   \
            const int offset = ky * DILATION_Y * planes.in_width + kx * DILATION_X; \
            const intv mask = within(top + ky * DILATION_Y, planes.in_height) &     \
                              within(left + kx * DILATION_X, planes.in_width);      \
            statement;                                                              \
        }                                                                           \
    }

INLINE void gather_taps(__local float* to, int pitch, const __global float* values, int from,
                        intv top, intv left, Planes planes) {
    NO_UNROLL for (int tap = 0; tap < TAPS; ++tap, to += pitch * VEC) {
        const int y = tap / KERNEL_X * DILATION_Y;
        const int x = tap % KERNEL_X * DILATION_X;
        const intv mask = within(top + y, planes.in_height) & within(left + x, planes.in_width);
        const intv index = from + y * planes.in_width + x + LANE * STRIDE_X;
        STORE(gather(values, mask ? index : (intv)-1, 0.0f), to);
    }
}

// Fills the first `vectors` of each row, for `channels` channels. Pixels past the last are zeros.
INLINE void pack_panel(__local floatv* panel, const int pitch, int vectors,
                       const PanelSource* source, int first_channel, int channels,
                       int first_pixel) {
    const Planes planes = source->planes;
    const __global float* values = source->values;
    const int pixels = output_pixels(planes);
    const int channel_size = input_pixels(planes);
    const int reach = (KERNEL_Y - 1) * DILATION_Y * planes.in_width + (KERNEL_X - 1) * DILATION_X;
    const int last_safe = source->size - reach - VEC * STRIDE_X;
    // A CPU follows a few streams by itself, and not one for each channel.
    const int ahead = reach + (vectors + 2) * VEC * STRIDE_X;

    Place at = place_of(first_pixel, planes.out_height, planes.out_width);
    for (int column = 0, length; column < vectors * VEC; column += length) {
        const int pixel = first_pixel + column;
        length = FLAT || pixel >= pixels ? VEC : min(VEC, planes.out_width - at.x);
        const int first_top = at.y * STRIDE_Y - planes.pad_top;
        const int first_left = at.x * STRIDE_X - planes.pad_left;
        int from = first_channel * channel_size +
                   (at.plane * planes.in_height + first_top) * planes.in_width + first_left;
        __local float* to = (__local float*)panel + column;

        intv x = at.x + source->steps.x;
        intv y = at.y + source->steps.y;
        y = count_if(y, x >= planes.out_width);
        x = x >= planes.out_width ? x - planes.out_width : x;
        y = y >= planes.out_height ? y - planes.out_height : y;
        const intv left = x * STRIDE_X - planes.pad_left;
        const intv top = LANE < min(length, pixels - pixel) ? y * STRIDE_Y - planes.pad_top
                                                            : (intv)planes.in_height;

        // Whole vectors are read, and masked if they meet padding. Only one that would leave the
        // tensor is gathered.
        const bool safe = from >= 0 && from + (channels - 1) * channel_size <= last_safe;
        const bool unpadded =
            pixel + VEC <= pixels &&
            (FLAT && TAPS == 1 && planes.pad_top + planes.pad_left == 0 ||
             first_top >= 0 && first_top + (KERNEL_Y - 1) * DILATION_Y < planes.in_height &&
                 first_left >= 0 && at.x + length <= planes.out_width &&
                 first_left + (length - 1) * STRIDE_X + (KERNEL_X - 1) * DILATION_X <
                     planes.in_width);
        if (safe && unpadded) {
            for (int c = 0; c < channels; ++c, from += channel_size) {
                PREFETCH(values + from + ahead);
                FOR_TAPS(STORE_WHOLE(__local, floatv,
                                     load_strided(values + from + offset, STRIDE_X), to))
            }
        } else {
            for (int c = 0; c < channels; ++c, from += channel_size) {
                PREFETCH(values + from + ahead);
                if (from >= 0 && from <= last_safe) {
                    FOR_TAPS(const floatv seen = load_strided(values + from + offset, STRIDE_X);
                             STORE_WHOLE(__local, floatv, mask ? seen : ZERO, to))
                } else {
                    gather_taps(to, pitch, values, from, top, left, planes);
                    to += TAPS * pitch * VEC;
                }
            }
        }

        // Past the last pixel the place stays, so that addresses stay near the tensor.
        if (pixel + length >= pixels) continue;
        for (at.x += length; at.x >= planes.out_width; at.x -= planes.out_width) {
            if (++at.y < planes.out_height) continue;
            at.y = 0;
            ++at.plane;
        }
    }
}
