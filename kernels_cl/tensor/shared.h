// The sizes that kernels on tensors take. The host and the kernels both compile this file.
#pragma once

#ifdef __cplusplus
namespace espalier::shared {
#endif

// `count` planes, one after another.
typedef struct {
    int count;
    int in_height, in_width;
    int out_height, out_width;
    int pad_top, pad_left, pad_bottom, pad_right;
} Planes;

// A convolution's channels.
typedef struct {
    int groups;
    int inputs, outputs;  // in each group
} Channels;

// Memory as [outer][length][inner], and how line.cl divides it.
typedef struct {
    int outer, length, inner;
    int bundles, piece;
} Lines;

enum { MULTIPLY_ROWS = 8 };

// y[rows][columns] = a[rows][depth] times b[depth][columns], and the steps through each.
typedef struct {
    int rows, columns, depth;
    int a_down, a_across, b_down, b_across, y_down, y_across;
} Product;

enum { WALK_AXES = 8, WALK_VIEWS = 4 };

// Strided views of one shape, and how walk.cl divides them.
typedef struct {
    int steps[WALK_AXES][WALK_VIEWS];
    int offsets[WALK_VIEWS];
    int sizes[WALK_AXES];
    int axes, segments, piece;
} Walk;

#ifdef __cplusplus
}
#endif
