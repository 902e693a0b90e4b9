// The sizes that the median kernels take. The host and the kernels both compile this file.
#pragma once

#ifdef __cplusplus
namespace espalier::shared {
#endif

// For the kernels that are not compiled for one window.
typedef struct {
    int height, width;
    int stride_y, stride_x;
    int dilation_y, dilation_x;
} Window;

// The largest tile of median_ranks.cl, and where each array starts in a team's scratch, in words.
typedef struct {
    int height, width;
    int pitch;
    int spare, table, buckets, pivots, counters, size;
} Tiling;

#ifdef __cplusplus
}
#endif
