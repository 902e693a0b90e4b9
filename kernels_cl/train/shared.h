// The numbers that training's kernels take. The host and the kernels both compile this file.
#pragma once

#ifdef __cplusplus
#define BY_DEFAULT(value) = value  // NOLINT(bugprone-macro-parentheses)
namespace espalier::shared {
#else
#define BY_DEFAULT(value)
#endif

// Devices share out a product in runs of so many columns. The width of any panel divides it.
enum { SHARED_COLUMNS = 48 };

// The numbers of one step.
typedef struct Update {
    float rate BY_DEFAULT(0);
    // Under SGD, `beta1` is the momentum, and the fields up to `epsilon` are unused.
    float beta1 BY_DEFAULT(0);
    float beta2 BY_DEFAULT(0);
    // 1 - beta, rounded only once: in floats, 1 - 0.999 is wrong in its fifth digit.
    float complement1 BY_DEFAULT(0);
    float complement2 BY_DEFAULT(0);
    // 1 - beta^step.
    float correction1 BY_DEFAULT(1);
    float correction2 BY_DEFAULT(1);
    float epsilon BY_DEFAULT(0);
    float l2 BY_DEFAULT(0);
    float l1 BY_DEFAULT(0);
    // The decay acts on the weight, and not through the gradient.
    int decoupled BY_DEFAULT(0);
    int nesterov BY_DEFAULT(0);
    // Multiplies the gradients, which may be a sum over several batches.
    float gradient_scale BY_DEFAULT(1);
    // The most that their length may then be, if there is a `squared_length`.
    float clip_norm BY_DEFAULT(0);
} Update;

// The weights that share a factor on their rate and decay: as many as the widest vector.
enum { UPDATE_BLOCK = 16 };

// One axis of a pool's input, as pool_scatter.cl divides it.
typedef struct {
    int block, stride, span;
} ScatterAxis;

#undef BY_DEFAULT
#ifdef __cplusplus
}
#endif
