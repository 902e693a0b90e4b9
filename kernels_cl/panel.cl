// Packs what a run of a convolution's output pixels reads into a panel in local memory: one row for
// each input channel and tap, one column for each pixel, zeros for padding. Whatever the window,
// the arithmetic then sees aligned vectors in the first-level cache, and a weight is a row number.
// Defines: those of window.cl; FLAT (stride 1 and equal sizes in and out, so that neighbouring
// pixels read neighbouring addresses even across rows and images).

#include "kernels_cl/window.cl"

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
    // Taps fill a channel's rows in reverse, which turns a convolution into its input gradient.
    int mirrored;
} PanelSource;

INLINE PanelSource panel_source(const __global float* values, Planes planes, Channels channels,
                                int mirrored) {
    const PanelSource source = {values, channels.groups * channels.inputs * input_pixels(planes),
                                planes, lane_steps(planes), mirrored};
    return source;
}

INLINE int tap_offset(int tap, Planes planes) {
    return tap / KERNEL_X * DILATION_Y * planes.in_width + tap % KERNEL_X * DILATION_X;
}

INLINE intv tap_inside(int tap, intv top, intv left, Planes planes) {
    return within(top + tap / KERNEL_X * DILATION_Y, planes.in_height) &
           within(left + tap % KERNEL_X * DILATION_X, planes.in_width);
}

// Fills the first `vectors` of each row, for `channels` channels. Pixels past the last are zeros.
INLINE void pack_panel(__local floatv* panel, const int pitch, int vectors,
                       const PanelSource* source, int first_channel, int channels,
                       int first_pixel) {
    const Planes planes = source->planes;
    const int pixels = output_pixels(planes);
    const int channel_size = input_pixels(planes);
    const int last_safe = source->size - tap_offset(TAPS - 1, planes) - VEC * STRIDE_X;
    const int row_step = (source->mirrored ? -pitch : pitch) * VEC;
    const int first_row = source->mirrored ? (TAPS - 1) * pitch * VEC : 0;

    for (int column = 0, length; column < vectors * VEC; column += length) {
        const int pixel = first_pixel + column;
        const Place at = place_of(min(pixel, pixels - 1), planes.out_height, planes.out_width);
        length = FLAT || pixel >= pixels ? VEC : min(VEC, planes.out_width - at.x);

        intv x = at.x + source->steps.x;
        intv y = at.y + source->steps.y;
        y = count_if(y, x >= planes.out_width);
        x = x >= planes.out_width ? x - planes.out_width : x;
        y = y >= planes.out_height ? y - planes.out_height : y;
        const intv left = x * STRIDE_X - planes.pad_left;
        const intv top = LANE < min(length, pixels - pixel) ? y * STRIDE_Y - planes.pad_top
                                                            : (intv)planes.in_height;

        int from =
            first_channel * channel_size +
            (at.plane * planes.in_height + at.y * STRIDE_Y - planes.pad_top) * planes.in_width +
            at.x * STRIDE_X - planes.pad_left;
        __local float* to = (__local float*)panel + first_row + column;
        for (int c = 0; c < channels; ++c, from += channel_size, to += TAPS * pitch * VEC) {
            // Whole vectors are read and then masked, except where that would leave the tensor.
            if (from >= 0 && from <= last_safe) {
                UNROLL_TAPS for (int tap = 0; tap < TAPS; ++tap) {
                    const floatv seen =
                        load_strided(source->values + from + tap_offset(tap, planes), STRIDE_X);
                    STORE_WHOLE(__local, floatv, tap_inside(tap, top, left, planes) ? seen : ZERO,
                                to + tap * row_step);
                }
            } else {
                NO_UNROLL for (int tap = 0; tap < TAPS; ++tap) {
                    const intv index = from + tap_offset(tap, planes) + LANE * STRIDE_X;
                    const intv inside = tap_inside(tap, top, left, planes);
                    STORE(gather(source->values, inside ? index : (intv)-1, 0.0f),
                          to + tap * row_step);
                }
            }
        }
    }
}
