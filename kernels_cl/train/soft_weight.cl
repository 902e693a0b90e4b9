// The soft median m has a mean sigmoid((m - x) / softness) of one half. Differentiating that,
//   dm / dx[i] = slope[i] / the sum of the slopes,
// where slope[i] is the sigmoid's at (m - x[i]) / softness. Its trace is the log of that sum.

#include "kernels_cl/device/vector.cl"

// `annealing` holds the share of the softness that is left.
INLINE float sharpness_of(float softness, const __global float* annealing) {
    return 1 / (softness * *annealing);
}

// The sigmoid's slope at u, over exp(log_divisor). Far from 0, each alone would underflow.
INLINE floatv slope_over(floatv u, floatv log_divisor) {
    const floatv root = 1 + exp(-fabs(u));
    return exp(-fabs(u) - log_divisor) / (root * root);
}
