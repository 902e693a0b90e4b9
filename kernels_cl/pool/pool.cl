// Max and average pooling, a segment at a time. For training it also leaves a trace of each output:
// the index in the input plane of the element chosen, or the number that share the gradient.
// Defines: those of border.cl and window.cl; KIND, as one of the three names below; TRACE.

#define MAXIMUM 0
#define AVERAGE 1
#define PADDED_AVERAGE 2

#define TILE 1
#define FILL (KIND == MAXIMUM ? -INFINITY : 0.0f)
#define MOST_HELD 49

#include "kernels_cl/pool/segments.cl"

#if KIND == MAXIMUM

INLINE floatv pool_windows(const Segment* s, intv* trace) {
    READ_SEGMENT(s)
    floatv best = FILL;
    intv chosen = -1;
    FOR_TAPS(tap) {
        const floatv value = SEEN(s, tap);
        const intv better = (best == best) & !(value <= best);
        if (TRACE) chosen = better ? (intv)tap : chosen;
        best = better ? value : best;
    }
    if (!TRACE) return best;
    *trace = chosen < 0 ? chosen : tap_sources(s, chosen);
    // Where all is minus infinity, the first element that is not padding is chosen.
    NO_UNROLL for (int tap = 0; tap < TAPS && any(*trace < (intv)0 ? (intv)-1 : (intv)0); ++tap) {
        *trace = *trace < 0 ? tap_sources(s, (intv)tap) : *trace;
    }
    return best;
}

#else

INLINE floatv pool_windows(const Segment* s, intv* trace) {
    READ_SEGMENT(s)
    floatv sum = ZERO;
    FOR_TAPS(tap) sum += SEEN(s, tap);

    // What counts is a rectangle: the window within the image, or within the image and its padding.
    const Planes p = s->planes;
    const int padded = KIND == PADDED_AVERAGE;
    const int height = p.in_height + padded * (p.pad_top + p.pad_bottom);
    const int width = p.in_width + padded * (p.pad_left + p.pad_right);
    int rows = 0;
    for (int tap = 0; tap < TAPS; tap += KERNEL_X) {
        rows += (uint)(tap_row(s, tap) + padded * p.pad_top) < (uint)height;
    }
    intv columns = 0;
    for (int tap = 0; tap < KERNEL_X; ++tap) {
        columns = count_if(columns, within(tap_columns(s, tap) + padded * p.pad_left, width));
    }
    *trace = rows * columns;
    return sum / TO_FLOATS(*trace);
}

#endif

__kernel void pool(const __global float* x, __global float* y, __global int* traces,
                   int16 planes_words, int piece) {
    UNPACK(Planes, planes, int16);
    FOR_SEGMENTS(s, x, planes, piece) {
        intv trace = 0;
        const floatv outputs = pool_windows(&s, &trace);
        store_row(&s, 0, outputs, trace, y, TRACE ? traces : 0);
    }
}
