// Products of matrices. One work-item makes MULTIPLY_ROWS rows of VEC neighbouring columns, so that
// they share each load of `b`. Grid: vectors of columns, blocks of rows, matrices. `starts` has
// three places for each matrix: where it begins in `a`, in `b` and in `y`.

#include "kernels_cl/device/vector.cl"
#include "kernels_cl/tensor/shared.h"

#define FOR_ROWS(r) UNROLL for (int r = 0; r < MULTIPLY_ROWS; ++r)

// Rows past the last repeat it, and are dropped.
#define ADD_PRODUCTS(step, lanes)                                                       \
    for (int k = 0; k < p.depth; ++k) {                                                 \
        const floatv right = load_lanes(b + k * p.b_down, step, lanes);                 \
        FOR_ROWS(r) sums[r] += a[min(r, rows - 1) * p.a_down + k * p.a_across] * right; \
    }

__kernel void multiply(const __global float* a, const __global float* b, __global float* y,
                       const __global int* starts, int16 p_words) {
    UNPACK(Product, p, int16);
    const int column = get_global_id(0) * VEC;
    const int row = get_global_id(1) * MULTIPLY_ROWS;
    const int columns = p.columns - column, rows = p.rows - row;
    if (columns <= 0) return;
    starts += 3 * get_global_id(2);
    a += starts[0] + row * p.a_down;
    b += starts[1] + column * p.b_across;
    y += starts[2] + row * p.y_down + column * p.y_across;

    floatv sums[MULTIPLY_ROWS];
    FOR_ROWS(r) sums[r] = ZERO;
    if (VEC > 1 && p.b_across == 1 && columns >= VEC) {
        ADD_PRODUCTS(1, VEC)
    } else {
        ADD_PRODUCTS(p.b_across, columns)
    }
    FOR_ROWS(r) {
        if (r < rows) store_lanes(sums[r], y + r * p.y_down, p.y_across, columns);
    }
}
