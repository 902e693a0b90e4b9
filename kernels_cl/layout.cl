// y[b][a][i] = x[a][b][i]. One work-item writes a piece of y.

#include "kernels_cl/vector.cl"

__kernel void swap_axes(const __global float* x, __global float* y, int first, int second,
                        int inner, int piece) {
    FOR_PIECE(i, first * second * inner, piece, 1) {
        const int run = i / inner;
        y[i] = x[(run % first * second + run / first) * inner + i % inner];
    }
}
