// y = f(a, b), plus `c` if there is one, over strided views: arithmetic with broadcasting, and
// every kind of copy. `y` may be `a` or `b` if its view is theirs.

#include "kernels_cl/tensor/functions.cl"
#include "kernels_cl/tensor/walk.cl"

__kernel void elementwise(__global float* y, const __global float* a, const __global float* b,
                          const __global float* c, WALK_PARAMETERS, int4 f_words) {
    UNPACK(Function, f, int4);
#if WIDE
    // A GPU may change a NaN or a denormal that it moves as a float, and these may be words of
    // bytes.
    if (f.kind == COPY && a && !c) {
        FOR_SEGMENTS({ ((__global uint*)y)[at.s0] = ((const __global uint*)a)[at.s1]; })
        return;
    }
#endif
    FOR_SEGMENTS({
        const floatv left = a ? load_lanes(a + at.s1, step.s1, count) : ZERO;
        const floatv right = b ? load_lanes(b + at.s2, step.s2, count) : ZERO;
        floatv value = evaluate(f, left, right);
        if (c) value += load_lanes(c + at.s3, step.s3, count);
        store_lanes(value, y + at.s0, step.s0, count);
    })
}
