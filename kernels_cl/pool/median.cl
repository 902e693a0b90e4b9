// What the median kernels share. For training each leaves a trace of every output: under `pick`,
// the index in the input plane of the element chosen (negative for padding), and under `spread`,
// how many elements equal the median. In a window with a NaN, the first is chosen and all share.
// Defines: BORDER; TRACE.

#include "kernels_cl/pool/border.cl"
#include "kernels_cl/pool/shared.h"

#define NO_TRACE 0
#define PICKED 1
#define SPREAD 2

INLINE int middle_rank(Window w) {
    return (w.height * w.width - 1) / 2;
}

// A key is an integer in the same order as its float. Both zeros have one key, and so have all
// NaNs.
#define NAN_KEY INT_MAX

INLINE int key_of(float value) {
    const int size = as_int(value) & INT_MAX;
    return size > as_int(INFINITY) ? NAN_KEY : as_int(value) < 0 ? -size : size;
}

INLINE float value_of(int key) {
    return as_float(key < 0 ? -key | INT_MIN : key);
}

// The index in the plane that stands for a place which may be outside it; negative for padding.
INLINE int source_at(Planes p, int row, int column) {
    const int y = source_of(row, p.in_height);
    const int x = source_of(column, p.in_width);
    return (y | x) < 0 ? -1 : y * p.in_width + x;
}

INLINE int key_at(const __global float* plane, Planes p, int row, int column) {
    const int source = source_at(p, row, column);
    return source < 0 ? 0 : key_of(plane[source]);
}
