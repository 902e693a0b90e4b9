// One optimiser step on every parameter at once, as PyTorch defines it, and then the mask. One
// work-item takes a piece. `size` is a multiple of VEC.
// Defines: ADAM (otherwise SGD with momentum).

#include "kernels_cl/device/vector.cl"
#include "kernels_cl/train/shared.h"

__kernel void update(__global float* weights, const __global float* gradients,
                     const __global float* mask, __global float* first_moments,
                     __global float* second_moments, const __global float2* multipliers,
                     const __global float* squared_length, int16 u_words, int size, int piece) {
    UNPACK(Update, u, int16);
    const float scale = squared_length ? fmin(u.gradient_scale, u.clip_norm / sqrt(*squared_length))
                                       : u.gradient_scale;
    FOR_PIECE(i, size, piece, VEC) {
        const float2 multiplier = multipliers ? multipliers[i / UPDATE_BLOCK] : (float2)1.0f;
        const float rate = u.rate * multiplier.x;
        const intv live = LOAD(mask + i) != ZERO;
        floatv weight = LOAD(weights + i);
        floatv gradient = scale * LOAD(gradients + i);
        const floatv decay = multiplier.y * (u.l2 * weight + u.l1 * sign(weight));
        if (u.decoupled) {
            weight -= rate * decay;
        } else {
            gradient += decay;
        }
#if ADAM
        const floatv first = u.beta1 * LOAD(first_moments + i) + u.complement1 * gradient;
        const floatv second =
            u.beta2 * LOAD(second_moments + i) + u.complement2 * gradient * gradient;
        weight -= rate / u.correction1 * first / (sqrt(second / u.correction2) + u.epsilon);
        STORE(live ? second : ZERO, second_moments + i);
#else
        const floatv first = u.beta1 * LOAD(first_moments + i) + gradient;
        weight -= rate * (u.nesterov ? gradient + u.beta1 * first : first);
#endif
        STORE(live ? first : ZERO, first_moments + i);
        STORE(live ? weight : ZERO, weights + i);
    }
}

// Puts each weight that has a scale on the nearest of its levels, and copies the others. A weight
// past the last level is brought back, or it could drift where no gradient would return it.
__kernel void round_weights(__global float* weights, const __global float* scales,
                            const __global float* highest_levels, __global float* rounded, int size,
                            int piece) {
    FOR_PIECE(i, size, piece, VEC) {
        const floatv scale = LOAD(scales + i);
        const floatv highest = LOAD(highest_levels + i);
        const floatv given = LOAD(weights + i);
        const intv rounds = scale > ZERO;
        const floatv weight =
            rounds & (fabs(given) > highest * scale) ? copysign(highest * scale, given) : given;
        const floatv level = rint(weight / scale);
        STORE(weight, weights + i);
        STORE(rounds ? (level == ZERO ? ZERO : level * scale) : weight, rounded + i);
    }
}
