// y = a' b, or y += a' b, for matrices that lie in panels: see panel_products.h. One work-item
// makes a square of y, as wide as a panel, ROWS rows at a time. It takes the depth in pieces that
// stay in the first cache. Grid: panels of `a`, panels of `b`, matrices. Defines: VECTORS (in a
// panel's width), ROWS.

#include "kernels_cl/device/vector.cl"
#include "kernels_cl/train/shared.h"

#define WIDTH (VECTORS * VEC)
#define PIECE (VEC > 1 ? 128 : depth)
#define FOR_SUMS(r, v) \
    UNROLL for (int r = 0; r < ROWS; ++r) UNROLL for (int v = 0; v < VECTORS; ++v)

__kernel void panel_products(const __global float* a, const __global float* b, __global float* y,
                             int a_panels, int b_panels, int depth, int adds, int lower_half,
                             int share, int shares) {
    const int down = get_global_id(0), across = get_global_id(1), matrix = get_global_id(2);
    if (down >= a_panels || (lower_half && down < across)) return;
    if ((across * WIDTH / SHARED_COLUMNS + matrix) % shares != share) return;
    a += (size_t)(matrix * a_panels + down) * depth * WIDTH;
    b += (size_t)(matrix * b_panels + across) * depth * WIDTH;
    y += ((size_t)(matrix * b_panels + across) * a_panels + down) * WIDTH * WIDTH;

    for (int first = 0; first < depth; first += PIECE) {
        const int end = min(first + PIECE, depth);
        NO_UNROLL for (int row = 0; row < WIDTH; row += ROWS) {
            floatv sums[ROWS][VECTORS];
            FOR_SUMS(r, v) sums[r][v] = ZERO;
            const __global float* left = a + first * WIDTH + row;
            const __global float* right = b + first * WIDTH;
            NO_UNROLL for (int k = first; k < end; ++k, left += WIDTH, right += WIDTH) {
                FOR_SUMS(r, v) sums[r][v] += left[r] * LOAD(right + v * VEC);
            }
            FOR_SUMS(r, v) {
                __global float* place = y + (row + r) * WIDTH + v * VEC;
                if (adds || first > 0) sums[r][v] += LOAD(place);
                STORE_WHOLE(__global, floatv, sums[r][v], place);
            }
        }
    }
}
