// An element-wise function of one or two values. The host and the kernels both compile this file.
#pragma once

#ifdef __cplusplus
namespace espalier::shared {
#endif

// `Unary` and `Binary`, in graph/, give the meaning of all but the last four.
enum FunctionKind {
    LEAKY_RELU,
    CLIP,
    SIGMOID,
    HARD_SIGMOID,
    HARD_SWISH,
    TANH,
    EXP,
    SQRT,
    QUANTIZE,
    ADD,
    SUB,
    MUL,
    DIV,
    MIN,
    MAX,
    POW,
    PRELU,
    COPY,
    SCALE,     // alpha * x
    CONSTANT,  // alpha, from no input
    SILU       // x * sigmoid(x); it has no gradient kernel
};

typedef struct {
    int kind;
    float alpha, beta;
} Function;

#ifdef __cplusplus
}
#endif
