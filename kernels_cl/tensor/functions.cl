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
        case ADD:
            return a + b;
        case SUB:
            return a - b;
        case MUL:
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
        case COPY:
            return a;
        case SCALE:
            return f.alpha * a;
    }
    return f.alpha;
}
