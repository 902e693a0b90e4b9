// As many multiply-adds as the device can do: independent chains that touch no memory.

#include "kernels_cl/device/shared.h"
#include "kernels_cl/device/vector.cl"

__kernel void peak(__global float* result, float factor, int steps) {
    floatv chains[PEAK_CHAINS];
    UNROLL for (int c = 0; c < PEAK_CHAINS; ++c) chains[c] =
        TO_FLOATS(LANE + c + (int)get_global_id(0));
    for (int step = 0; step < steps; ++step) {
        UNROLL for (int c = 0; c < PEAK_CHAINS; ++c) chains[c] = chains[c] * factor + factor;
    }
    floatv sum = ZERO;
    UNROLL for (int c = 0; c < PEAK_CHAINS; ++c) sum += chains[c];
    // It never is, but the compiler cannot know.
    if (sum_lanes(sum) < 0.0f) *result = 1.0f;
}
