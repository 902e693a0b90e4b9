// Max, average and median pooling. A segment is VEC neighbouring outputs of one row, and one
// work-item makes a `piece` of consecutive segments.
// For training it also leaves a trace of each output: the index in the input plane of the element
// chosen (negative for padding), or the number of elements that share the gradient.
// Defines: those of border.cl; KIND; TRACE; NETWORK (a median's exchanges, for small windows).

#include "kernels_cl/border.cl"

// As PoolKind in pool.h.
#define MAXIMUM 0
#define AVERAGE 1
#define PADDED_AVERAGE 2
#define PICKED_MEDIAN 3
#define SPREAD_MEDIAN 4

#define FILL (KIND == MAXIMUM ? -INFINITY : 0.0f)
#define FOR_TAPS(tap) UNROLL_TAPS for (int tap = 0; tap < TAPS; ++tap)

// The windows of one segment.
typedef struct {
    const __global float* values;
    Planes planes;
    int plane;      // index of the plane's first element
    int top, left;  // corner of lane 0's window
    // Whole vectors can be read from every row and then mended at the edges.
    bool in_bulk;
} Windows;

INLINE int tap_row(const Windows* w, int tap) {
    return w->top + tap / KERNEL_X * DILATION_Y;
}

INLINE intv tap_columns(const Windows* w, int tap) {
    return w->left + tap % KERNEL_X * DILATION_X + LANE * STRIDE_X;
}

// Indices in the plane; negative for padding.
INLINE intv tap_sources(const Windows* w, int tap) {
    const int row = source_of(tap_row(w, tap), w->planes.in_height);
    const intv columns = sources_of(tap_columns(w, tap), w->planes.in_width);
    return (row | columns) < 0 ? (intv)-1 : row * w->planes.in_width + columns;
}

INLINE floatv tap_in_bulk(const Windows* w, int tap) {
    const int width = w->planes.in_width;
    const int row = source_of(tap_row(w, tap), w->planes.in_height);
    if (BORDER == FILLED && row < 0) return FILL;
    const __global float* line = w->values + w->plane + row * width;
    const floatv seen = load_strided(line + w->left + tap % KERNEL_X * DILATION_X, STRIDE_X);
    const intv columns = tap_columns(w, tap);
    if (BORDER == REPLICATE) {
        return columns < 0 ? (floatv)line[0] : columns >= width ? (floatv)line[width - 1] : seen;
    }
    return within(columns, width) ? seen : (floatv)FILL;
}

INLINE floatv tap_by_lanes(const Windows* w, int tap) {
    return gather(w->values + w->plane, tap_sources(w, tap), FILL);
}

// A small window is read once into `seen`; a large one is read again by each pass over it.
#if TAPS <= 49
#define READ_WINDOWS(w)                                                            \
    floatv seen[TAPS];                                                             \
    if ((w)->in_bulk) {                                                            \
        FOR_TAPS(tap) seen[tap] = tap_in_bulk(w, tap);                             \
    } else {                                                                       \
        floatv gathered[TAPS];                                                     \
        NO_UNROLL for (int t = 0; t < TAPS; ++t) gathered[t] = tap_by_lanes(w, t); \
        FOR_TAPS(tap) seen[tap] = gathered[tap];                                   \
    }
#define SEEN(w, tap) seen[tap]
#else
#define READ_WINDOWS(w)
#define SEEN(w, tap) ((w)->in_bulk ? tap_in_bulk(w, tap) : tap_by_lanes(w, tap))
#endif

#if KIND == MAXIMUM

INLINE floatv pool_windows(const Windows* w, intv* trace) {
    READ_WINDOWS(w)
    floatv best = FILL;
    intv chosen = -1;
    FOR_TAPS(tap) {
        const floatv value = SEEN(w, tap);
        const intv better = (best == best) & !(value <= best);
        if (TRACE) chosen = better | (chosen < 0) ? tap_sources(w, tap) : chosen;
        best = better ? value : best;
    }
    *trace = chosen;
    return best;
}

#elif KIND == AVERAGE || KIND == PADDED_AVERAGE

INLINE floatv pool_windows(const Windows* w, intv* trace) {
    READ_WINDOWS(w)
    floatv sum = ZERO;
    FOR_TAPS(tap) sum += SEEN(w, tap);

    // What counts is a rectangle: the window within the image, or within the image and its padding.
    const Planes p = w->planes;
    const int padded = KIND == PADDED_AVERAGE;
    const int height = p.in_height + padded * (p.pad_top + p.pad_bottom);
    const int width = p.in_width + padded * (p.pad_left + p.pad_right);
    int rows = 0;
    for (int tap = 0; tap < TAPS; tap += KERNEL_X) {
        rows += (uint)(tap_row(w, tap) + padded * p.pad_top) < (uint)height;
    }
    intv columns = 0;
    for (int tap = 0; tap < KERNEL_X; ++tap) {
        columns = count_if(columns, within(tap_columns(w, tap) + padded * p.pad_left, width));
    }
    *trace = rows * columns;
    return sum / TO_FLOATS(*trace);
}

#else

// An integer with the same order as the float; -0 comes just before +0.
INLINE uintv ordered_key(floatv value) {
    return AS_UINTS(value) ^ (AS_UINTS(AS_INTS(value) >> 31) | 0x80000000u);
}

INLINE floatv value_of_key(uintv key) {
    return AS_FLOATS(key ^ (AS_UINTS(AS_INTS(~key) >> 31) | 0x80000000u));
}

// NaN counts as equal to NaN, so that a window with one still has an element to choose.
INLINE intv same(floatv value, floatv median) {
    return (value == median) | (value != value);
}

#define RANK ((TAPS - 1) / 2)
#define EXCHANGE(a, b)                                                \
    {                                                                 \
        const floatv low = wires[a] < wires[b] ? wires[a] : wires[b]; \
        wires[b] = wires[b] < wires[a] ? wires[a] : wires[b];         \
        wires[a] = low;                                               \
    }

INLINE floatv pool_windows(const Windows* w, intv* trace) {
    READ_WINDOWS(w)
#ifdef NETWORK
    floatv wires[TAPS];
    FOR_TAPS(tap) wires[tap] = SEEN(w, tap);
    NETWORK
    floatv median = wires[RANK];
#else
    // The median's key is the largest with at most RANK keys below it, found a bit at a time.
    uintv key = 0;
    NO_UNROLL for (uint bit = 0x80000000u; bit != 0; bit >>= 1) {
        intv below = 0;
        FOR_TAPS(tap) below = count_if(below, ordered_key(SEEN(w, tap)) < (key | bit));
        key = below <= RANK ? key | bit : key;
    }
    floatv median = value_of_key(key);
#endif
    intv has_nan = 0;
    FOR_TAPS(tap) has_nan |= SEEN(w, tap) != SEEN(w, tap);
    median = has_nan ? (floatv)NAN : median;

    if (TRACE && KIND == SPREAD_MEDIAN) {
        intv equal = 0;
        FOR_TAPS(tap) equal = count_if(equal, same(SEEN(w, tap), median));
        *trace = equal;
    } else if (TRACE) {
        // A stable sort puts the smaller elements first, and then the equal ones in row-major
        // order.
        intv place = has_nan ? (intv)RANK : (intv)0;
        FOR_TAPS(tap) place = count_if(place, SEEN(w, tap) < median);
        intv chosen = -1;
        FOR_TAPS(tap) {
            const intv equal = same(SEEN(w, tap), median);
            chosen = equal & (place == RANK) ? tap_sources(w, tap) : chosen;
            place = count_if(place, equal);
        }
        *trace = chosen;
    }
    return median;
}

#endif

__kernel void pool(const __global float* x, __global float* y, __global int* traces, Planes planes,
                   int piece) {
    const int row_segments = (planes.out_width + VEC - 1) / VEC;
    const int segments = planes.count * planes.out_height * row_segments;
    const int first = get_global_id(0) * piece;
    if (first >= segments) return;
    const int last = min(first + piece, segments);
    // A store may run past its row into the next, which overwrites it, but not past the piece.
    const int end = last / row_segments * planes.out_width + last % row_segments * VEC;
    const int plane_size = planes.in_height * planes.in_width;
    const int reach = (KERNEL_X - 1) * DILATION_X + VEC * STRIDE_X;

    Place at = place_of(first, planes.out_height, row_segments);
    for (int segment = first; segment < last; ++segment) {
        Windows w = {x,
                     planes,
                     at.plane * plane_size,
                     at.y * STRIDE_Y - planes.pad_top,
                     at.x * VEC * STRIDE_X - planes.pad_left,
                     false};
        if (VEC > 1 && BORDER == REFLECT) {
            w.in_bulk = w.left >= 0 && w.left + reach <= planes.in_width;
        } else if (VEC > 1) {
            const int top = clamp(w.top, 0, planes.in_height - 1);
            const int bottom = clamp(tap_row(&w, TAPS - 1), 0, planes.in_height - 1);
            w.in_bulk = w.plane + top * planes.in_width + w.left >= 0 &&
                        w.plane + bottom * planes.in_width + w.left + reach <= input_pixels(planes);
        }
        intv trace = 0;
        const floatv result = pool_windows(&w, &trace);
        const int to = (at.plane * planes.out_height + at.y) * planes.out_width + at.x * VEC;
        store_up_to(result, y + to, end - to);
        if (TRACE) store_ints_up_to(trace, traces + to, end - to);

        if (++at.x == row_segments) {
            at.x = 0;
            if (++at.y == planes.out_height) {
                at.y = 0;
                ++at.plane;
            }
        }
    }
}
