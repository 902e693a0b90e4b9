// Batch norm in training, with the addition and the ReLU that follow it. One team takes each
// channel, and passes over it while it is still in cache. `saved` holds each channel's mean and 1 /
// deviation.
//
// If it is PARTED, a team takes only a piece of a channel. A kernel before it has then left two
// sums for each piece in `pieces`. Grid: channels, pieces. Defines: PARTED.

#include "kernels_cl/tensor/moments.cl"

#define PIECE (PARTED ? (int)get_group_id(1) : 0)
#define PIECES (PARTED ? (int)get_num_groups(1) : 1)

// Where one of a channel's pieces begins, and how many values it has.
INLINE int first_of(int piece, int length) {
    return piece * (length / PIECES);
}
INLINE int count_of(int piece, int length) {
    return piece + 1 < PIECES ? length / PIECES : length - first_of(piece, length);
}

// The sum, and the squares about the mean.
INLINE float2 team_moments(const __global float* x, int count, __local float* room) {
    const float sum = team_sum_of(x, count, room);
    return (float2)(sum, team_squares_about(sum / count, x, count, room));
}

INLINE float2 joined_moments(const __global float2* pieces, int length) {
    float2 all = 0;
    for (int piece = 0; piece < PIECES; ++piece) all += pieces[piece];
    for (int piece = 0; piece < PIECES; ++piece) {
        const int count = count_of(piece, length);
        const float away = pieces[piece].x / count - all.x / length;
        all.y += count * away * away;
    }
    return all;
}

__kernel void piece_moments(const __global float* x, __global float2* pieces, int length) {
    __local float room[MAX_TEAM];
    const int channel = get_group_id(0);
    const float2 moments =
        team_moments(x + channel * length + first_of(PIECE, length), count_of(PIECE, length), room);
    if (TEAM_RANK == 0) pieces[channel * PIECES + PIECE] = moments;
}

// `freedom` divides the squares for the stored variance, which is unbiased.
__kernel void batch_norm(const __global float* x, const __global float* scales,
                         const __global float* biases, __global float* means,
                         __global float* variances, __global float* saved,
                         const __global float* residual, __global float* y,
                         const __global float2* pieces, int length, float epsilon, float momentum,
                         float freedom, int relu, int fixed) {
    __local float room[MAX_TEAM];
    const int channel = get_group_id(0);
    const int first = channel * length + first_of(PIECE, length);
    x += first;
    y += first;

    const float2 moments = !PARTED ? team_moments(x, fixed ? 0 : length, room)
                           : fixed ? (float2)0
                                   : joined_moments(pieces + channel * PIECES, length);
    const float mean = fixed ? means[channel] : moments.x / length;
    const float variance = fixed ? variances[channel] : moments.y / length;
    const float inverse_deviation = 1.0f / sqrt(variance + epsilon);

    const float gain = scales[channel] * inverse_deviation;
    const float bias = biases[channel];
    const floatv least = relu ? ZERO : (floatv)-INFINITY;
    const int count = count_of(PIECE, length);
    IN_FOURS(i, count, {
        floatv value = (load_up_to(x + i, left) - mean) * gain + bias;
        if (residual) value += load_up_to(residual + first + i, left);
        store_up_to(at_least(least, value), y + i, left);
    })
    if (TEAM_RANK > 0 || PIECE > 0) return;
    saved[2 * channel] = mean;
    saved[2 * channel + 1] = inverse_deviation;
    if (fixed) return;
    means[channel] = momentum * means[channel] + (1.0f - momentum) * mean;
    variances[channel] = momentum * variances[channel] + (1.0f - momentum) * moments.y / freedom;
}

// dy where the ReLU let the output through. Computing the output again is cheaper than reading it.
INLINE floatv passed(floatv dy, floatv centred, float gain, float bias, int relu) {
    return !relu ? dy : centred * gain + bias > ZERO ? dy : ZERO;
}

// With a residual and a ReLU, `y` tells what was let through, and that goes to `dsum`, which is the
// residual's gradient too. Otherwise both are null. Either output may be `dy`.
#define GRADIENT_PARAMETERS                                                                 \
    const __global float *x, const __global float *dy, const __global float *scales,        \
        const __global float *biases, const __global float *saved, const __global float *y, \
        __global float *dsum, __global float2 *pieces, int length, int relu

#define BEGIN_GRADIENT                                            \
    __local float room[MAX_TEAM];                                 \
    const int channel = get_group_id(0);                          \
    const int first = channel * length + first_of(PIECE, length); \
    const int count = count_of(PIECE, length);                    \
    const float mean = saved[2 * channel];                        \
    const float inverse_deviation = saved[2 * channel + 1];       \
    const float gain = scales[channel] * inverse_deviation;       \
    const float bias = biases[channel]

// Of the gradients that pass the ReLU, and of their products with x - mean.
INLINE float2 team_gradient_sums(const __global float* x, const __global float* dy,
                                 const __global float* y, __global float* dsum, int first,
                                 int count, float mean, float gain, float bias, int relu,
                                 __local float* room) {
    floatv sums[4] = {ZERO, ZERO, ZERO, ZERO};
    floatv products[4] = {ZERO, ZERO, ZERO, ZERO};
    IN_FOURS(i, count, {
        const floatv centred = load_up_to(x + first + i, left) - mean;
        floatv gradient = load_up_to(dy + first + i, left);
        if (y) {
            gradient = load_up_to(y + first + i, left) > ZERO ? gradient : ZERO;
            store_up_to(gradient, dsum + first + i, left);
        } else {
            gradient = passed(gradient, centred, gain, bias, relu);
        }
        sums[chain] += gradient;
        products[chain] += gradient * centred;
    })
    const float sum = team_sum(join_chains(sums), room);
    return (float2)(sum, team_sum(join_chains(products), room));
}

__kernel void piece_gradients(GRADIENT_PARAMETERS) {
    BEGIN_GRADIENT;
    const float2 sums =
        team_gradient_sums(x, dy, y, dsum, first, count, mean, gain, bias, relu, room);
    if (TEAM_RANK == 0) pieces[channel * PIECES + PIECE] = sums;
}

// With n = (x - mean) / deviation: dx = gain * (dy - mean(dy) - n * mean(dy * n)). With `fixed`
// statistics the means drop out.
__kernel void batch_norm_gradient(GRADIENT_PARAMETERS, __global float* dscales,
                                  __global float* dbiases, __global float* dx, int fixed) {
    BEGIN_GRADIENT;
    float2 sums = 0;
    if (PARTED) {
        for (int piece = 0; piece < PIECES; ++piece) sums += pieces[channel * PIECES + piece];
    } else {
        sums = team_gradient_sums(x, dy, y, dsum, first, count, mean, gain, bias, relu, room);
    }
    const float dbias = sums.x, dscale = sums.y * inverse_deviation;
    if (TEAM_RANK == 0 && PIECE == 0 && dbiases) dbiases[channel] = dbias;
    if (TEAM_RANK == 0 && PIECE == 0 && dscales) dscales[channel] = dscale;

    x += first;
    dx += first;
    dy = (y ? dsum : dy) + first;
    const float offset = fixed ? 0.0f : dbias / length;
    const float slope = fixed ? 0.0f : dscale * inverse_deviation / length;
    IN_FOURS(i, count, {
        const floatv centred = load_up_to(x + i, left) - mean;
        const floatv gradient = passed(load_up_to(dy + i, left), centred, gain, bias, relu && !y);
        store_up_to(gain * (gradient - offset - centred * slope), dx + i, left);
    })
}
