// The element-wise functions of one or two values. They are chosen by an argument, and not a
// define: these kernels wait for memory, and one build then serves them all.

#include "engine/tensor/function_shared.h"
#include "kernels_cl/device/vector.cl"

// NaN stays NaN, which clamp would lose.
INLINE floatv limited(floatv x, float low, float high) {
    x = x < low ? (floatv)low : x;
    return x > high ? (floatv)high : x;
}

INLINE floatv logistic(floatv x) {
    return 1.0f / (1.0f + exp(-x));
}

// The chance that a standard normal value is below x, to within 1e-7. It is formula 7.1.26 of
// Abramowitz and Stegun, which has no branches and so is many times as fast as `erf`.
INLINE floatv normal_share(floatv x) {
    const floatv t = 1.0f / (1.0f + 0.2316419f * fabs(x));
    const floatv series =
        t * (0.127414796f +
             t * (-0.142248368f + t * (0.710706871f + t * (-0.726576014f + t * 0.530702715f))));
    const floatv tail = series * exp(-0.5f * x * x);
    return x < ZERO ? tail : 1.0f - tail;
}

// tanh(log(1 + exp(x))), which is 1 in floats from x = 10 on.
INLINE floatv mish_gate(floatv x) {
    const floatv power = exp(fmin(x, 20.0f));
    const floatv n = power * (power + 2.0f);
    return n / (n + 2.0f);
}

INLINE floatv evaluate(Function f, floatv a, floatv b) {
    switch (f.kind) {
        case LEAKY_RELU:
            return a < ZERO ? f.alpha * a : a;
        case CLIP:
            return limited(a, f.alpha, f.beta);
        case SIGMOID:
            return logistic(a);
        case HARD_SIGMOID:
            return limited(f.alpha * a + f.beta, 0.0f, 1.0f);
        case HARD_SWISH:
            return a * limited(a * (1.0f / 6) + 0.5f, 0.0f, 1.0f);
        case TANH:
            return tanh(a);
        case EXP:
            return exp(a);
        case SQRT:
            return sqrt(a);
        case QUANTIZE:
            return f.alpha * limited(rint(a / f.alpha), f.beta, f.beta + 255.0f);
        case ERF:
            return erf(a);
        case GELU:
            return a * normal_share(a);
        case SOFTPLUS:
            return rectify(a) + log1p(exp(-fabs(a)));
        case MISH:
            return a * mish_gate(a);
        case ELU:
            return a < ZERO ? f.alpha * expm1(a) : a;
        case LOG:
            return log(a);
        case ABS:
            return fabs(a);
        case SIN:
            return sin(a);
        case COS:
            return cos(a);
        case ADD:
            return a + b;
        case SUB:
            return a - b;
        case MUL:
        case MULTIPLY_ADD:
            return a * b;
        case DIV:
            return a / b;
        case MIN:
            return (a < b) | (a != a) ? a : b;
        case MAX:
            return (a > b) | (a != a) ? a : b;
        case POW:
            return pow(a, b);
        case PRELU:
            return a < ZERO ? a * b : a;
        case SILU:
            return a * logistic(a);
        case EQUAL:
            return a == b ? (floatv)1.0f : ZERO;
        case COPY:
            return a;
        case SCALE:
            return f.alpha * a;
    }
    return f.alpha;
}
