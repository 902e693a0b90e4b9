// How pools with a window in each lane divide their work, and read it. A segment is VEC
// neighbouring outputs in each of TILE rows, and one work-item makes a `piece` of consecutive
// segments. Its taps are numbered row by row, through all the rows that its windows cover.
// Defines: those of border.cl and window.cl; TILE; FILL (what padding holds); MOST_HELD.

#include "kernels_cl/pool/border.cl"
#include "kernels_cl/tensor/window.cl"

#define TILE_TAPS (((TILE - 1) * STRIDE_Y + KERNEL_Y) * KERNEL_X)
#define FOR_TAPS(tap) UNROLL_TAPS for (int tap = 0; tap < TAPS; ++tap)

typedef struct {
    const __global float* values;
    Planes planes;
    Place at;       // counted in segments
    int remaining;  // in the piece, this one too
    int end;        // a store may run on to this output, since later ones overwrite it

    int plane;      // index of the plane's first element
    int top, left;  // corner of the first window
    int bottom;     // the last row of the plane's last window
    int output;     // index of the first output
    // Whole vectors can be read from every row and then mended at the edges.
    bool in_bulk;
} Segment;

INLINE int tap_row(const Segment* s, int tap) {
    const int row = s->top + tap / KERNEL_X * DILATION_Y;
    return tap < TAPS ? row : min(row, s->bottom);
}

INLINE intv tap_columns(const Segment* s, int tap) {
    return s->left + tap % KERNEL_X * DILATION_X + LANE * STRIDE_X;
}

// The indices in the plane of a tap for each lane; negative for padding.
INLINE intv tap_sources(const Segment* s, intv taps) {
    const intv rows = min(s->top + taps / KERNEL_X * DILATION_Y, (intv)s->bottom);
    const intv y = sources_of(rows, s->planes.in_height);
    const intv x = sources_of(tap_columns(s, 0) + taps % KERNEL_X * DILATION_X, s->planes.in_width);
    return (y | x) < 0 ? (intv)-1 : y * s->planes.in_width + x;
}

INLINE floatv tap_in_bulk(const Segment* s, int tap) {
    const int width = s->planes.in_width;
    const int row = source_of(tap_row(s, tap), s->planes.in_height);
    if (BORDER == FILLED && row < 0) return FILL;
    const __global float* line = s->values + s->plane + row * width;
    const floatv seen = load_strided(line + s->left + tap % KERNEL_X * DILATION_X, STRIDE_X);
    const intv columns = tap_columns(s, tap);
    if (BORDER == REFLECT) return seen;
    if (BORDER == REPLICATE) {
        return columns < 0 ? (floatv)line[0] : columns >= width ? (floatv)line[width - 1] : seen;
    }
    return within(columns, width) ? seen : (floatv)FILL;
}

INLINE floatv tap_by_lanes(const Segment* s, int tap) {
    return gather(s->values + s->plane, tap_sources(s, (intv)tap), FILL);
}

// Few taps are read once into `seen`; many are read again by each pass over them.
#if TILE_TAPS <= MOST_HELD
#define READ_SEGMENT(s)                                                                 \
    floatv seen[TILE_TAPS];                                                             \
    if ((s)->in_bulk) {                                                                 \
        UNROLL for (int t = 0; t < TILE_TAPS; ++t) seen[t] = tap_in_bulk(s, t);         \
    } else {                                                                            \
        floatv gathered[TILE_TAPS];                                                     \
        NO_UNROLL for (int t = 0; t < TILE_TAPS; ++t) gathered[t] = tap_by_lanes(s, t); \
        UNROLL for (int t = 0; t < TILE_TAPS; ++t) seen[t] = gathered[t];               \
    }
#define SEEN(s, tap) seen[tap]
#else
#define READ_SEGMENT(s)
#define SEEN(s, tap) ((s)->in_bulk ? tap_in_bulk(s, tap) : tap_by_lanes(s, tap))
#endif

INLINE int segments_across(Planes p) {
    return (p.out_width + VEC - 1) / VEC;
}

INLINE int segments_down(Planes p) {
    return (p.out_height + TILE - 1) / TILE;
}

INLINE void locate(Segment* s) {
    const Planes p = s->planes;
    // A row's last segment moves left to be whole, and so makes some outputs a second time. If
    // another work-item makes them too, both store the same bits.
    const int column = min(s->at.x * VEC, max(0, p.out_width - VEC));
    s->plane = s->at.plane * p.in_height * p.in_width;
    s->top = s->at.y * TILE * STRIDE_Y - p.pad_top;
    s->left = column * STRIDE_X - p.pad_left;
    s->output = (s->at.plane * p.out_height + s->at.y * TILE) * p.out_width + column;

    const int right = s->left + (KERNEL_X - 1) * DILATION_X + VEC * STRIDE_X;
    const int first_row = clamp(s->top, 0, p.in_height - 1);
    const int last_row = clamp(tap_row(s, TILE_TAPS - 1), 0, p.in_height - 1);
    s->in_bulk = VEC > 1 && (BORDER == REFLECT
                                 ? s->left >= 0 && right <= p.in_width
                                 : s->plane + first_row * p.in_width + s->left >= 0 &&
                                       s->plane + last_row * p.in_width + right <= input_pixels(p));
}

INLINE Segment first_segment(const __global float* values, Planes p, int piece) {
    const int segments = p.count * segments_down(p) * segments_across(p);
    const int first = min((int)get_global_id(0) * piece, segments);
    Segment s = {values, p, place_of(first, segments_down(p), segments_across(p))};
    s.remaining = min(piece, segments - first);
    s.bottom = (p.out_height - 1) * STRIDE_Y + (KERNEL_Y - 1) * DILATION_Y - p.pad_top;
    const Place after = place_of(first + s.remaining, segments_down(p), segments_across(p));
    s.end = p.out_width >= VEC ? output_pixels(p)
                               : (after.plane * p.out_height + after.y * TILE) * p.out_width;
    if (s.remaining > 0) locate(&s);
    return s;
}

INLINE void advance(Segment* s) {
    if (++s->at.x == segments_across(s->planes)) {
        s->at.x = 0;
        if (++s->at.y == segments_down(s->planes)) {
            s->at.y = 0;
            ++s->at.plane;
        }
    }
    if (--s->remaining > 0) locate(s);
}

#define FOR_SEGMENTS(s, values, planes, piece) \
    for (Segment s = first_segment(values, planes, piece); s.remaining > 0; advance(&s))

// Stores the outputs of one of the segment's rows, and their traces if there is a buffer for them.
INLINE void store_row(const Segment* s, int row, floatv outputs, intv trace, __global float* y,
                      __global int* traces) {
    if (row > 0 && s->at.y * TILE + row >= s->planes.out_height) return;
    const int to = s->output + row * s->planes.out_width;
    store_up_to(outputs, y + to, s->end - to);
    if (traces) store_ints_up_to(trace, traces + to, s->end - to);
}
