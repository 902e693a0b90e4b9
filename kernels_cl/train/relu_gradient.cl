// dx = dy where y is above zero. One work-item takes a piece. `dx` may be `dy`.

#include "kernels_cl/device/vector.cl"

__kernel void relu_gradient(const __global float* y, const __global float* dy, __global float* dx,
                            int size, int piece) {
    FOR_PIECE(i, size, piece, VEC) {
        const floatv gradient = load_up_to(dy + i, size - i);
        store_up_to(load_up_to(y + i, size - i) > ZERO ? gradient : ZERO, dx + i, size - i);
    }
}
