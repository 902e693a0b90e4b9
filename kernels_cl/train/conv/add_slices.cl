// total[i] = the sum of slices[s][i], in the order of s. One work-item takes a piece of `size`.

#include "kernels_cl/device/vector.cl"

__kernel void add_slices(const __global float* slices, __global float* total, int count, int size,
                         int piece) {
    FOR_PIECE(i, size, piece, VEC) {
        floatv sum = ZERO;
        for (int s = 0; s < count; ++s) sum += load_up_to(slices + s * size + i, size - i);
        store_up_to(sum, total + i, size - i);
    }
}
