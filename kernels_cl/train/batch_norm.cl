// Batch norm in training, with the addition and the ReLU that follow it. One team takes each
// channel, and passes over it while it is still in cache. `saved` holds each channel's mean and 1 /
// deviation.

#include "kernels_cl/tensor/moments.cl"

__kernel void batch_norm(const __global float* x, const __global float* scales,
                         const __global float* biases, __global float* means,
                         __global float* variances, __global float* saved,
                         const __global float* residual, __global float* y, int length,
                         float epsilon, float momentum, int relu, int fixed) {
    __local float room[MAX_TEAM];
    const int channel = get_group_id(0);
    x += channel * length;
    y += channel * length;

    const int measured = fixed ? 0 : length;
    const float sum = team_sum_of(x, measured, room);
    const float mean = fixed ? means[channel] : sum / length;
    const float squares = team_squares_about(mean, x, measured, room);
    const float variance = fixed ? variances[channel] : squares / length;
    const float inverse_deviation = 1.0f / sqrt(variance + epsilon);

    const float gain = scales[channel] * inverse_deviation;
    const float bias = biases[channel];
    const floatv least = relu ? ZERO : (floatv)-INFINITY;
    IN_FOURS(i, length, {
        floatv value = (load_up_to(x + i, left) - mean) * gain + bias;
        if (residual) value += load_up_to(residual + channel * length + i, left);
        store_up_to(at_least(least, value), y + i, left);
    })
    if (TEAM_RANK == 0) {
        saved[2 * channel] = mean;
        saved[2 * channel + 1] = inverse_deviation;
    }
    if (TEAM_RANK == 0 && !fixed) {
        means[channel] = momentum * means[channel] + (1.0f - momentum) * mean;
        variances[channel] =
            momentum * variances[channel] + (1.0f - momentum) * squares / (length - 1);
    }
}

// dy where the ReLU let the output through. Computing the output again is cheaper than reading it.
INLINE floatv passed(floatv dy, floatv centred, float gain, float bias, int relu) {
    return !relu ? dy : centred * gain + bias > ZERO ? dy : ZERO;
}

// With n = (x - mean) / deviation: dx = gain * (dy - mean(dy) - n * mean(dy * n)). With `fixed`
// statistics the means drop out.
//
// With a residual and a ReLU, `y` tells what was let through, and that goes to `dsum`, which is the
// residual's gradient too. Otherwise both are null. Either output may be `dy`.
__kernel void batch_norm_gradient(const __global float* x, const __global float* dy,
                                  const __global float* scales, const __global float* biases,
                                  const __global float* saved, const __global float* y,
                                  __global float* dsum, __global float* dscales,
                                  __global float* dbiases, __global float* dx, int length, int relu,
                                  int fixed) {
    __local float room[MAX_TEAM];
    const int channel = get_group_id(0);
    x += channel * length;
    dy += channel * length;
    const float mean = saved[2 * channel];
    const float inverse_deviation = saved[2 * channel + 1];
    const float gain = scales[channel] * inverse_deviation;
    const float bias = biases[channel];

    floatv sums[4] = {ZERO, ZERO, ZERO, ZERO};
    floatv products[4] = {ZERO, ZERO, ZERO, ZERO};
    IN_FOURS(i, length, {
        const floatv centred = load_up_to(x + i, left) - mean;
        floatv gradient = load_up_to(dy + i, left);
        if (y) {
            gradient = load_up_to(y + channel * length + i, left) > ZERO ? gradient : ZERO;
            store_up_to(gradient, dsum + channel * length + i, left);
        } else {
            gradient = passed(gradient, centred, gain, bias, relu);
        }
        sums[chain] += gradient;
        products[chain] += gradient * centred;
    })
    const float dbias = team_sum(join_chains(sums), room);
    const float dscale = team_sum(join_chains(products), room) * inverse_deviation;
    if (TEAM_RANK == 0 && dbiases) dbiases[channel] = dbias;
    if (TEAM_RANK == 0 && dscales) dscales[channel] = dscale;

    dx += channel * length;
    if (y) dy = dsum + channel * length;
    const float offset = fixed ? 0.0f : dbias / length;
    const float slope = fixed ? 0.0f : dscale * inverse_deviation / length;
    IN_FOURS(i, length, {
        const floatv centred = load_up_to(x + i, left) - mean;
        const floatv gradient = passed(load_up_to(dy + i, left), centred, gain, bias, relu && !y);
        store_up_to(gain * (gradient - offset - centred * slope), dx + i, left);
    })
}
