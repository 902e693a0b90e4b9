// How a sum of levels becomes a byte. The host and the kernels both compile this file.
#pragma once

#ifdef __cplusplus
namespace espalier::shared {
#endif

// As `Rounding` and `Addition` in engine/integers/integer_engine.h.
typedef struct {
    float low, high;
    int zero_point;
} Levels;

typedef struct {
    Levels own;
    float factor, other_factor;
    int other_zero_point;
    Levels sum;
} ByteEnding;

#ifdef __cplusplus
}
#endif
