// y[outer][j][inner] = the sum, over the taps of j, of weight * x[outer][source][inner]; or `fill`
// where j has none. The taps of j are those from starts[j] up to starts[j + 1].
// A fill or a plain copy moves integers, which keep every bit: it may be of words of bytes.

#include "kernels_cl/device/vector.cl"

#define PARAMETERS                                                                           \
    const __global float *x, __global float *y, const __global int *starts,                  \
        const __global int *sources, const __global float *weights, int inputs, int outputs, \
        int inner, float fill, int count, int piece

INLINE int is_copy(const __global float* weights, int first, int end) {
    return end == first + 1 && weights[first] == 1.0f;
}

// One work-item takes a piece of the `count` rows of `inner`, a vector at a time.
__kernel void blend_rows(PARAMETERS) {
    FOR_PIECE(row, count, piece, 1) {
        const __global float* block = x + row / outputs * inputs * inner;
        const int first = starts[row % outputs];
        const int end = starts[row % outputs + 1];
        if (first == end || is_copy(weights, first, end)) {
            const __global int* from =
                (const __global int*)block + (first == end ? 0 : sources[first] * inner);
            for (int i = 0; i < inner; i += VEC) {
                store_ints_up_to(
                    first == end ? (intv)as_int(fill) : load_ints_up_to(from + i, inner - i),
                    (__global int*)y + row * inner + i, inner - i);
            }
            continue;
        }
        for (int i = 0; i < inner; i += VEC) {
            floatv sum = ZERO;
            for (int tap = first; tap < end; ++tap)
                sum += weights[tap] * load_up_to(block + sources[tap] * inner + i, inner - i);
            store_up_to(sum, y + row * inner + i, inner - i);
        }
    }
}

// One work-item takes a piece of the `count` elements: for short rows, and for the wide shape.
__kernel void blend_elements(PARAMETERS) {
    const int start = get_global_id(0) * piece;
    int i = start % inner;
    int j = start / inner % outputs;
    int block = start / inner / outputs;
    FOR_PIECE(element, count, piece, 1) {
        float sum = 0.0f;
        for (int tap = starts[j]; tap < starts[j + 1]; ++tap)
            sum += weights[tap] * x[(block * inputs + sources[tap]) * inner + i];
        const int first = starts[j], end = starts[j + 1];
        ((__global uint*)y)[element] =
            first == end ? as_uint(fill)
            : is_copy(weights, first, end)
                ? ((const __global uint*)x)[(block * inputs + sources[first]) * inner + i]
                : as_uint(sum);
        if (++i < inner) continue;
        i = 0;
        if (++j < outputs) continue;
        j = 0;
        ++block;
    }
}
