// Moves values between a weight tensor and lists of its live weights. A source is 1 more than an
// index in the tensor, or 0 for a filler. One work-item takes a piece of the lists.

#include "kernels_cl/device/vector.cl"

__kernel void fetch_weights(const __global float* weights, const __global int* sources,
                            __global float* values, int size, int piece) {
    FOR_PIECE(i, size, piece, 1) {
        const float value = weights[max(sources[i] - 1, 0)];
        values[i] = sources[i] > 0 ? value : 0.0f;
    }
}

// Each gradient is the sum of `count` slices, in their order.
__kernel void return_gradients(const __global float* slices, int count, const __global int* sources,
                               __global float* dw, int size, int piece) {
    FOR_PIECE(i, size, piece, VEC) {
        floatv sum = ZERO;
        for (int s = 0; s < count; ++s) sum += load_up_to(slices + s * size + i, size - i);
        float lanes[VEC];
        STORE(sum, lanes);
        for (int lane = 0; lane < min(VEC, size - i); ++lane) {
            if (sources[i + lane] > 0) dw[sources[i + lane] - 1] = lanes[lane];
        }
    }
}
