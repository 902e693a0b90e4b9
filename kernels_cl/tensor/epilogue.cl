// What is done to a convolution's sum, bias included, before it is stored.
// Defines: ACTIVATION, if there is one other than ReLU: its number in functions.cl.

#include "kernels_cl/tensor/functions.cl"

// As `bind_with_epilogue` gives them. Any of the pointers may be null.
#define EPILOGUE_PARAMETERS                                                                   \
    const __global float *bias, const __global float *residual, const __global float *slopes, \
        int relu, float alpha, float beta
#define EPILOGUE_ARGUMENTS bias, residual, slopes, relu, alpha, beta

#define BIAS_OF(channel) (bias ? bias[channel] : 0.0f)

#define ACTIVATED(sum, channel) activated(sum, channel, slopes, relu, alpha, beta)

INLINE floatv activated(floatv sum, int channel, const __global float* slopes, int relu,
                        float alpha, float beta) {
#ifdef ACTIVATION
    const Function activation = {ACTIVATION, alpha, beta};
    sum = evaluate(activation, sum, ACTIVATION == PRELU ? (floatv)slopes[channel] : ZERO);
#endif
    return at_least(relu ? 0.0f : -INFINITY, sum);
}

// Finishes `sum`, and stores at most `count` of its lanes at y[at].
#define FINISH(sum, channel, y, at, count) \
    finish(sum, channel, y, at, count, residual, slopes, relu, alpha, beta)

INLINE void finish(floatv sum, int channel, __global float* y, ptrdiff_t at, int count,
                   const __global float* residual, const __global float* slopes, int relu,
                   float alpha, float beta) {
    if (residual) sum += load_up_to(residual + at, count);
    store_up_to(ACTIVATED(sum, channel), y + at, count);
}
