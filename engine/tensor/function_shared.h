// An element-wise function of up to three values. The host and the kernels both compile this file.
#pragma once

#ifdef __cplusplus
namespace espalier::shared {
#endif

// `Unary` and `Binary`, in graph/, give the meaning of those before COPY.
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
    ERF,
    GELU,
    SOFTPLUS,
    MISH,
    ELU,
    LOG,
    ABS,
    SIN,
    COS,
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
    // These have no gradient kernel.
    SILU,         // x * sigmoid(x)
    EQUAL,        // 1 where a == b, and otherwise 0
    MULTIPLY_ADD  // a * b + c
};

typedef struct {
    int kind;
    float alpha, beta;
} Function;

#ifdef __cplusplus
}
#endif
