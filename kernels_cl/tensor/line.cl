// The lines along one axis of a tensor. A bundle is VEC neighbouring lines, one in each lane, and
// one work-item takes a `piece` of consecutive bundles.

#include "kernels_cl/device/vector.cl"
#include "kernels_cl/tensor/shared.h"

typedef struct {
    int start;      // of lane 0's line
    int lane_step;  // from one lane's line to the next
    int step;       // along a line
    int line;       // lane 0's number among the lines
    int count;      // lines from lane 0 on; it may be over VEC
} Bundle;

INLINE Bundle bundle_of(Lines lines, int number) {
    if (lines.inner == 1) {
        const int line = number * VEC;
        const Bundle bundle = {line * lines.length, lines.length, 1, line, lines.outer - line};
        return bundle;
    }
    const int across = (lines.inner + VEC - 1) / VEC;
    const int outer = number / across;
    const int inner = number % across * VEC;
    const Bundle bundle = {outer * lines.length * lines.inner + inner, 1, lines.inner,
                           outer * lines.inner + inner, lines.inner - inner};
    return bundle;
}

INLINE floatv load_line(const __global float* from, Bundle bundle, int k) {
    return load_lanes(from + bundle.start + k * bundle.step, bundle.lane_step, bundle.count);
}

INLINE void store_line(floatv value, __global float* to, Bundle bundle, int k) {
    store_lanes(value, to + bundle.start + k * bundle.step, bundle.lane_step, bundle.count);
}

#define FOR_BUNDLES(number, lines) FOR_PIECE(number, lines.bundles, lines.piece, 1)
#define FOR_LINE(k, lines) for (int k = 0; k < lines.length; ++k)
