// The gradient of a pool that chose one element of each window, in the vector shape. One work-item
// owns a whole plane, so it can add each dy where the trace says, in a fixed order and without
// atomics.

#include "kernels_cl/vector.cl"

__kernel void pool_scatter(const __global float* dy, const __global int* traces, __global float* dx,
                           int inputs, int outputs) {
    const int plane = get_global_id(0);
    dy += plane * outputs;
    traces += plane * outputs;
    dx += plane * inputs;
    for (int i = 0; i < inputs; i += VEC) store_up_to(ZERO, dx + i, inputs - i);
    for (int o = 0; o < outputs; ++o) {
        if (traces[o] >= 0) dx[traces[o]] += dy[o];
    }
}
