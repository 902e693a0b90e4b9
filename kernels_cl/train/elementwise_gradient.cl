// dx = dy times the derivative of f(a, b) by `a`, or by `b`, over strided views. `dx` may be `dy`.

#include "kernels_cl/tensor/functions.cl"
#include "kernels_cl/tensor/walk.cl"

#define ONE ((floatv)1.0f)

INLINE floatv between(floatv x, float low, float high, floatv slope) {
    return (x > low) & (x < high) ? slope : ZERO;
}

// 1 if `own` is below `other`, and a half if they tie.
INLINE floatv share_of_least(floatv own, floatv other) {
    return own < other ? ONE : own == other ? (floatv)0.5f : ZERO;
}

INLINE floatv derivative(Function f, floatv a, floatv b, int by_b) {
    switch (f.kind) {
        case LEAKY_RELU:
            return a > ZERO ? ONE : (floatv)f.alpha;
        case CLIP:
            return between(a, f.alpha, f.beta, ONE);
        // Within its range, rounding counts as changing nothing.
        case QUANTIZE:
            return between(a, f.alpha * f.beta, f.alpha * (f.beta + 255.0f), ONE);
        case SIGMOID: {
            const floatv y = logistic(a);
            return y * (1.0f - y);
        }
        case HARD_SIGMOID:
            return between(f.alpha * a + f.beta, 0.0f, 1.0f, f.alpha);
        case HARD_SWISH:
            return a >= 3.0f ? ONE : between(a, -3.0f, 3.0f, a * (1.0f / 3) + 0.5f);
        case TANH: {
            const floatv y = tanh(a);
            return 1.0f - y * y;
        }
        case EXP:
            return exp(a);
        // At 0 the slope is infinite, and after a ReLU that would turn every gradient into NaN.
        case SQRT:
            return a == ZERO ? ZERO : 0.5f / sqrt(a);
        case ERF:
            return M_2_SQRTPI_F * exp(-a * a);
        case GELU:
            return normal_share(a) + 0.39894228f * a * exp(-0.5f * a * a);
        case SOFTPLUS:
            return logistic(a);
        case MISH: {
            const floatv gate = mish_gate(a);
            return gate + a * (1.0f - gate * gate) * logistic(a);
        }
        case ELU:
            return a > ZERO ? ONE : f.alpha * exp(a);
        case LOG:
            return 1.0f / a;
        case ABS:
            return a > ZERO ? ONE : a < ZERO ? -ONE : ZERO;
        case SIN:
            return cos(a);
        case COS:
            return -sin(a);
        case SUB:
            return by_b ? -ONE : ONE;
        case MUL:
            return by_b ? a : b;
        case DIV:
            return by_b ? -a / b / b : 1.0f / b;
        case MIN:
            return by_b ? share_of_least(b, a) : share_of_least(a, b);
        case MAX:
            return by_b ? share_of_least(a, b) : share_of_least(b, a);
        case POW: {
            const floatv power = pow(a, by_b ? b : b - 1.0f);
            if (by_b) return a == ZERO ? ZERO : power * log(a);
            return (a == ZERO) & (b < 1.0f) ? ZERO : b * power;
        }
        case PRELU:
            return by_b ? (a > ZERO ? ZERO : a) : (a > ZERO ? ONE : b);
    }
    return ONE;
}

__kernel void elementwise_gradient(__global float* dx, const __global float* a,
                                   const __global float* b, const __global float* dy,
                                   WALK_PARAMETERS, int4 f_words, int by_b) {
    UNPACK(Function, f, int4);
    FOR_SEGMENTS({
        const floatv left = load_lanes(a + at.s1, step.s1, count);
        const floatv right = b ? load_lanes(b + at.s2, step.s2, count) : ZERO;
        const floatv gradient = load_lanes(dy + at.s3, step.s3, count);
        store_lanes(gradient * derivative(f, left, right, by_b), dx + at.s0, step.s0, count);
    })
}
